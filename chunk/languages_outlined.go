package chunk

// outlinedLanguages are those with no grammar linked in.
var outlinedLanguages = []language{
	{name: plainText},
	{name: "markdown", files: ".md .markdown .mdx", headings: true},
	{name: "restructuredtext", files: ".rst"},
	{name: "json", files: ".json .jsonc .jsonl .json5 .ipynb", data: true},
	{name: "csv", files: ".csv .tsv", data: true},
	{name: "xml", files: ".xml .xsd .xsl .svg .plist .csproj", tokens: markupTokens, data: true},
	{name: "yaml", files: ".yaml .yml", tokens: hashTokens},
	{name: "ini", files: ".ini .cfg .conf .properties", tokens: hashTokens},
	{name: "make", files: "makefile gnumakefile kbuild .mk", tokens: hashTokens, keywords: `macro: define`},
	{name: "cmake", files: "cmakelists.txt .cmake", tokens: hashTokens},
	{name: "nix", files: ".nix", tokens: hashTokens, nameBytes: "-", forms: assignments},
	{name: "devicetree", files: ".dts .dtsi", tokens: cTokens},
	{
		name: "assembly", files: ".s .asm", tokens: cTokens, directive: '#',
		keywords: `function: TEXT ENTRY SYM_FUNC_START SYM_CODE_START; macro: #define`, forms: labels | calls,
	},
	{
		name: "clojure", files: ".clj .cljs .cljc .edn", tokens: lispTokens, nameBytes: "-?!*<>+", forms: parenthesise,
		keywords: `function: defn defn- defmulti defmethod; macro: defmacro; variable: def defonce; module: ns;
			type: defrecord deftype defprotocol`,
	},
	{
		name: "crystal", files: ".cr", tokens: rubyTokens, attach: "@", nameBytes: "?!", blocks: endWord, forms: assignments,
		keywords: `function: def; macro: macro; type: class struct enum alias; module: module lib; modifier: private protected abstract`,
	},
	{
		name: "dart", files: ".dart", tokens: groovyTokens, attach: "@", nameBytes: "$", blocks: braces, forms: typedNames,
		keywords: `type: class mixin extension typedef; type/constant: enum;
			modifier: abstract sealed base interface static factory external late;
			reserved: if else for while switch case return throw try catch import export part library await`,
	},
	{
		name: "erlang", files: ".erl .hrl", tokens: []token{{"%", "", comment}, {`"`, `"`, escapes}}, forms: signatures | calls,
		keywords: `module: -module; type: -record -type -opaque; macro: -define; function: -spec`,
	},
	{
		name: "fortran", files: ".f90 .f95 .f03 .f08", tokens: []token{{"!", "", comment}, {`"`, `"`, 0}, {`'`, `'`, 0}},
		blocks: endWord, forms: anyCase | labels,
		keywords: `function: function subroutine; module: module program; modifier: pure elemental recursive integer( real( logical`,
	},
	{
		name: "fsharp", files: ".fs .fsi .fsx", tokens: []token{{"//", "", comment}, {"(*", "*)", comment | multiline}, {`"`, `"`, escapes}},
		attach: "[", keywords: `function: let member override; type: type exception; module: module namespace;
			modifier: rec inline private internal static mutable`,
	},
	{
		name: "graphql", files: ".graphql .gql", tokens: pythonTokens, blocks: braces,
		keywords: `type/variable: type input interface; type/constant: enum; type: union scalar;
			function: query mutation subscription fragment; modifier: extend`,
	},
	{
		name: "haskell", files: ".hs .hsc .purs", tokens: haskellTokens, directive: '#', nameBytes: "'", forms: signatures,
		keywords: `type: data newtype type class family; module: module; modifier: pattern;
			reserved: import instance deriving infix infixl infixr foreign where default`,
	},
	{
		name: "julia", files: ".jl", nameBytes: "!", blocks: endWord,
		tokens:   []token{{"#=", "=#", comment | multiline}, {"#", "", comment}, {`"""`, `"""`, multiline | escapes | docstring}, {`"`, `"`, escapes}},
		keywords: `function: function; macro: macro; type: struct type; module: module; constant: const; modifier: mutable abstract primitive`,
	},
	{
		name: "lisp", files: ".lisp .el .scm .rkt", tokens: lispTokens, nameBytes: "-?!*<>+/", forms: parenthesise,
		keywords: `function: defun cl-defun defmethod defgeneric define; macro: defmacro define-syntax;
			variable: defvar defparameter defcustom; constant: defconst defconstant; type: defclass defstruct struct`,
	},
	{
		name: "lua", files: ".lua .luau", blocks: endWord, forms: assignments | objects | colonNames,
		tokens: []token{
			{"--[[", "]]", comment | multiline}, {"--[=[", "]=]", comment | multiline}, {"--", "", comment},
			{"[[", "]]", multiline}, {"[=[", "]=]", multiline}, {`"`, `"`, escapes}, {`'`, `'`, escapes},
		},
		keywords: `function: function; variable: local; reserved: if elseif for while return`,
		values:   `function: function; reserved: require`,
	},
	{
		name: "nim", files: ".nim", tokens: pythonTokens, blocks: indented,
		keywords: `function: proc func method iterator converter; macro: macro template; type: type; constant: const; variable: let var`,
	},
	{
		name: "objc", files: ".m .mm", tokens: cTokens, directive: '#', blocks: braces, forms: cForms | selectors,
		keywords: cKeywords + "; extension: @interface @implementation @protocol",
	},
	{
		name: "perl", files: ".pl .pm .t", tokens: shellTokens, blocks: braces,
		keywords: `function: sub; module: package`,
	},
	{
		name: "powershell", files: ".ps1 .psm1", nameBytes: "-", blocks: braces, forms: anyCase,
		tokens:   []token{{"<#", "#>", comment | multiline}, {"#", "", comment | spaced}, {`"`, `"`, 0}, {`'`, `'`, 0}},
		keywords: `function: function filter; type: class enum`,
	},
	{name: "r", files: ".r", tokens: hashTokens, nameBytes: ".", blocks: braces, forms: assignments, values: `function: function`},
	{
		name: "scss", files: ".scss .sass .less", tokens: cTokens, nameBytes: "-", blocks: braces,
		keywords: `macro: @mixin; function: @function; section: @keyframes`,
	},
	{
		name: "solidity", files: ".sol", tokens: cTokens, blocks: braces,
		keywords: `function: function modifier event error; type: contract interface library struct; type/constant: enum;
			constructor: constructor; modifier: abstract`,
	},
	{name: "vim", files: ".vim", nameBytes: "#!", forms: colonNames, keywords: `function: function function! def`},
	{name: "vue", files: ".vue .astro", tokens: scriptTokens, nameBytes: "$", keywords: scriptKeywords, values: scriptValues, forms: scriptForms},
	{
		name: "zig", files: ".zig", blocks: braces,
		tokens:   []token{{"//", "", comment}, {`\\`, "", 0}, {`"`, `"`, escapes}, {`'`, `'`, escapes}},
		keywords: `function: fn test; constant: const; variable: var; modifier: pub export extern inline noinline threadlocal comptime`,
		values:   `type/variable: struct union; type/constant: enum error; type: opaque; modifier: packed extern; reserved: import`,
	},
}
