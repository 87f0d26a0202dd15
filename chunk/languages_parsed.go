package chunk

const (
	cKeywords = `macro: #define; type: struct union class using concept; type/constant: enum; module: namespace; alias: typedef;
		type: @interface @implementation @protocol;
		modifier: static inline extern template virtual explicit constexpr friend export
			__attribute__( __declspec( alignas( __aligned( __printf( __section( decltype(;
		reserved: if else for while do switch case return goto break continue sizeof static_assert delete throw new try catch`
	cForms = typedNames | tags | labels

	scriptKeywords = `function: function; type/variable: class interface; type: type; type/constant: enum;
		module: namespace module; constant: const; variable: let var;
		modifier: export default declare async abstract public private protected static readonly override get set;
		reserved: if else for while do switch case return throw try catch finally import await new yield super with`
	scriptValues = `function: function =>; type/variable: class; modifier: async`
	scriptForms  = bareMethods | objects
)

// parsedLanguages are those for which the binding has a grammar.
var parsedLanguages = []language{
	{
		name: "bash", files: ".sh .bash .zsh .ksh .bats .bashrc .zshrc .bash_profile pkgbuild", tokens: shellTokens,
		blocks: braces, nameBytes: "-", forms: bareMethods | assignments | colonNames,
		keywords: `function: function; modifier: export readonly; reserved: if elif while until for case then else do local`,
	},
	{
		name: "c", files: ".c .h", tokens: cppTokens, directive: '#', blocks: braces, keywords: cKeywords, forms: cForms,
	},
	{
		name: "cpp", files: ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .inl .tpp .cu .cuh .ino", tokens: cppTokens,
		directive: '#', attach: "[", blocks: braces, keywords: cKeywords, forms: cForms,
	},
	{
		name: "csharp", files: ".cs .csx", directive: '#', attach: "[", blocks: braces, forms: typedNames,
		tokens: []token{
			{"//", "", comment}, {"/*", "*/", comment | multiline}, {`"""`, `"""`, multiline}, {`@"`, `"`, multiline | doubles},
			{`"`, `"`, escapes}, {`'`, `'`, escapes | character},
		},
		keywords: `type: class struct interface record; type/constant: enum; module: namespace;
			modifier: public private protected internal static readonly sealed abstract virtual override async partial
				unsafe extern const event new ref file required volatile delegate;
			reserved: if else for foreach while do switch case return throw try catch using var await lock yield get set global`,
	},
	{
		name: "css", files: ".css", blocks: braces, nameBytes: "-",
		tokens:   []token{{"/*", "*/", comment | multiline}, {`"`, `"`, escapes}, {`'`, `'`, escapes}},
		keywords: `section: @keyframes`,
	},
	{name: "cue", files: ".cue", tokens: javaTokens, blocks: braces, forms: assignments, nameBytes: "#"},
	{name: "dockerfile", files: "dockerfile containerfile .dockerfile", tokens: hashTokens, keywords: `variable: ARG ENV`},
	{
		name: "elixir", files: ".ex .exs", attach: "@", nameBytes: "?!", blocks: endWord,
		tokens: []token{
			{"#", "", comment | spaced},
			{`@doc """`, `"""`, comment | multiline | escapes}, {`@doc ~S"""`, `"""`, comment | multiline},
			{`@moduledoc """`, `"""`, comment | multiline | escapes}, {`@moduledoc ~S"""`, `"""`, comment | multiline},
			{`@typedoc """`, `"""`, comment | multiline | escapes},
			{`"""`, `"""`, multiline | escapes}, {`'''`, `'''`, multiline | escapes}, {`"`, `"`, escapes},
		},
		keywords: `function: def defp defdelegate defguard defguardp @callback; macro: defmacro defmacrop;
			module: defmodule defprotocol defimpl; type: @type @typep @opaque`,
	},
	{
		name: "elm", files: ".elm", tokens: haskellTokens, forms: signatures,
		keywords: `type: type alias; module: module; modifier: port; reserved: import`,
	},
	{
		name: "go", files: ".go", blocks: braces, forms: receivers | groups,
		tokens: []token{
			{"//", "", comment}, {"/*", "*/", comment | multiline}, {"`", "`", multiline}, {`"`, `"`, escapes}, {`'`, `'`, escapes},
		},
		keywords: `function: func; type: type; constant: const; variable: var`,
		values:   `type/variable: struct; type/function: interface`,
	},
	{
		name: "groovy", files: ".groovy .gradle .gvy jenkinsfile", tokens: groovyTokens, attach: "@", blocks: braces, forms: typedNames,
		keywords: `type: class interface trait; type/constant: enum; modifier: public private protected static final abstract;
			reserved: if else for while switch case return throw try catch import package new assert`,
	},
	{
		name: "hcl", files: ".hcl .tf .tfvars .nomad", blocks: braces, nameBytes: "-",
		tokens:   []token{{"#", "", comment}, {"//", "", comment}, {"/*", "*/", comment | multiline}, {"<<", "", heredoc}, {`"`, `"`, escapes}},
		keywords: `section: resource data module variable output provider job`,
	},
	{name: "html", files: ".html .htm .xhtml", tokens: markupTokens},
	{
		name: "java", files: ".java", tokens: javaTokens, attach: "@", nameBytes: "$", blocks: braces, forms: typedNames,
		keywords: `type: class interface record @interface; type/constant: enum;
			modifier: public private protected static final abstract default synchronized native transient volatile sealed strictfp;
			reserved: if else for while do switch case return throw throws try catch import package new assert extends implements`,
	},
	{
		name: "javascript", files: ".js .jsx .mjs .cjs", tokens: scriptTokens, attach: "@", nameBytes: "$", blocks: braces,
		keywords: scriptKeywords, values: scriptValues, forms: scriptForms,
	},
	{
		name: "kotlin", files: ".kt .kts", tokens: nestingTokens, attach: "@", blocks: braces,
		keywords: `function: fun; type: class interface object typealias; type/constant: enum; variable: val var;
			modifier: public private protected internal open abstract final override sealed data inline value inner
				annotation suspend operator infix tailrec external const lateinit expect actual companion`,
	},
	{
		name: "lua", files: ".lua .luau", blocks: endWord, forms: assignments | objects | colonNames,
		tokens: []token{
			{"--[[", "]]", comment | multiline}, {"--[=[", "]=]", comment | multiline}, {"--", "", comment},
			{"[[", "]]", multiline}, {"[=[", "]=]", multiline}, {`"`, `"`, escapes}, {`'`, `'`, escapes},
		},
		keywords: `function: function; variable: local; reserved: if elseif for while return`,
		values:   `function: function`,
	},
	{
		name: "ocaml", files: ".ml .mli", tokens: mlTokens, nameBytes: "'",
		keywords: `function: let and val external method; type: type class exception; module: module; modifier: rec`,
	},
	{
		name: "php", files: ".php .phtml", attach: "#", nameBytes: "\\", blocks: braces,
		tokens: []token{
			{"//", "", comment}, {"/*", "*/", comment | multiline}, {"# ", "", comment}, {"<<<", "", heredoc},
			{`"`, `"`, escapes}, {`'`, `'`, escapes},
		},
		keywords: `function: function; type/variable: class trait; type: interface enum; module: namespace; constant: const case;
			modifier: public private protected static final abstract readonly var; reserved: use`,
	},
	{
		name: "protobuf", files: ".proto", tokens: cTokens, blocks: braces,
		keywords: `type: message service; type/constant: enum; function: rpc; reserved: option reserved`,
	},
	{
		name: "python", files: ".py .pyi .pyw .bzl .star build.bazel sconstruct", tokens: pythonTokens, attach: "@", blocks: indented,
		keywords: `function: def; type: class type; modifier: async; reserved: else try except finally lambda`,
		values:   `function: lambda`, forms: assignments,
	},
	{
		name: "ruby", files: ".rb .rake .gemspec .ru gemfile rakefile podfile vagrantfile", tokens: rubyTokens, nameBytes: "?!", blocks: endWord,
		keywords: `function: def; type: class; module: module; modifier: private protected public module_function private_class_method`,
		forms:    assignments,
	},
	{
		name: "rust", files: ".rs", attach: "#", nameBytes: "!", blocks: braces,
		tokens: []token{
			{"//", "", comment}, {"/*", "*/", comment | multiline | nests},
			{`r##"`, `"##`, multiline}, {`r#"`, `"#`, multiline}, {`r"`, `"`, multiline},
			{`"`, `"`, multiline | escapes}, {`'`, `'`, escapes | character},
		},
		keywords: `function: fn; type/variable: struct union; type/constant: enum; type: trait type; extension: impl; module: mod;
			constant: const; variable: static; macro: macro_rules!; modifier: pub( async unsafe extern default mut; reserved: where use let`,
	},
	{
		name: "scala", files: ".scala .sc .sbt", tokens: nestingTokens, attach: "@", blocks: braces,
		keywords: `function: def; type: class trait object type enum; variable: val var given;
			modifier: private( protected( final sealed abstract implicit override lazy case inline opaque transparent open package`,
	},
	{
		name: "sql", files: ".sql", forms: anyCase,
		tokens: []token{{"--", "", comment}, {"/*", "*/", comment | multiline}, {`'`, `'`, 0}},
		keywords: `type: table view type; function: function procedure trigger; variable: index sequence;
			modifier: create or replace temporary temp unique materialized if not exists`,
	},
	{
		name: "svelte", files: ".svelte", tokens: scriptTokens, nameBytes: "$", keywords: scriptKeywords, values: scriptValues, forms: scriptForms,
	},
	{
		name: "swift", files: ".swift", tokens: nestingTokens, directive: '#', attach: "@", blocks: braces,
		keywords: `function: func; type: class struct enum protocol actor extension typealias associatedtype;
			variable: var let; constant: case; constructor: init deinit subscript;
			modifier: public private( fileprivate( internal( open final static override mutating nonmutating lazy weak
				unowned required convenience indirect nonisolated( dynamic package`,
	},
	{name: "toml", files: ".toml", tokens: hashTokens},
	{
		name: "tsx", files: ".tsx", tokens: scriptTokens, attach: "@", nameBytes: "$", blocks: braces,
		keywords: scriptKeywords, values: scriptValues, forms: scriptForms,
	},
	{
		name: "typescript", files: ".ts .mts .cts", tokens: scriptTokens, attach: "@", nameBytes: "$", blocks: braces,
		keywords: scriptKeywords, values: scriptValues, forms: scriptForms,
	},
}
