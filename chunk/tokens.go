package chunk

// Comments and strings that several languages share. These are arrays and
// literals only, so that the tables need no work when a program starts.
var (
	cTokens = []token{
		{"//", "", comment}, {"/*", "*/", comment | multiline}, {`"`, `"`, escapes}, {`'`, `'`, escapes | character},
	}
	cppTokens = []token{
		{"//", "", comment}, {"/*", "*/", comment | multiline}, {`R"(`, `)"`, multiline},
		{`"`, `"`, escapes}, {`'`, `'`, escapes | character},
	}
	javaTokens = []token{
		{"//", "", comment}, {"/*", "*/", comment | multiline}, {`"""`, `"""`, multiline | escapes},
		{`"`, `"`, escapes}, {`'`, `'`, escapes | character},
	}
	nestingTokens = []token{
		{"//", "", comment}, {"/*", "*/", comment | multiline | nests}, {`"""`, `"""`, multiline},
		{`"`, `"`, escapes}, {`'`, `'`, escapes | character},
	}
	groovyTokens = []token{
		{"//", "", comment}, {"/*", "*/", comment | multiline}, {`"""`, `"""`, multiline | escapes},
		{`'''`, `'''`, multiline | escapes}, {`"`, `"`, escapes}, {`'`, `'`, escapes},
	}
	scriptTokens = []token{
		{"//", "", comment}, {"/*", "*/", comment | multiline}, {"`", "`", multiline | escapes},
		{`"`, `"`, escapes}, {`'`, `'`, escapes}, {"/", "/", escapes | pattern},
	}
	pythonTokens = []token{
		{"#", "", comment}, {`"""`, `"""`, multiline | escapes | docstring}, {`'''`, `'''`, multiline | escapes | docstring},
		{`"`, `"`, escapes}, {`'`, `'`, escapes},
	}
	hashTokens  = []token{{"#", "", comment | spaced}, {`"`, `"`, escapes}, {`'`, `'`, 0}}
	shellTokens = []token{{"#", "", comment | spaced}, {"<<", "", heredoc}, {`"`, `"`, escapes}, {`'`, `'`, 0}}
	rubyTokens  = []token{
		{"#", "", comment | spaced}, {"=begin", "\n=end", comment | multiline | spaced}, {"<<", "", heredoc},
		{`"`, `"`, escapes}, {`'`, `'`, escapes},
	}
	haskellTokens = []token{
		{"--", "", comment | spaced}, {"{-", "-}", comment | multiline | nests}, {`"`, `"`, escapes}, {`'`, `'`, escapes | character},
	}
	mlTokens     = []token{{"(*", "*)", comment | multiline | nests}, {`"`, `"`, escapes | multiline}, {`'`, `'`, escapes | character}}
	lispTokens   = []token{{";", "", comment}, {`"`, `"`, multiline | escapes | docstring}}
	markupTokens = []token{{"<!--", "-->", comment | multiline}}
)
