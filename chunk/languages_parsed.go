package chunk

const (
	cKeywords = `macro: #define; type: struct union class using concept; type/constant: enum; module: namespace; alias: typedef;
		modifier: static inline extern template virtual explicit constexpr export
			__attribute__( __declspec( alignas( __aligned( __printf( __section( decltype(;
		reserved: if else for while do switch case return goto break continue sizeof static_assert delete throw new try catch`
	cForms = typedNames | tags | labels
	cNodes = `variable: function_definition declaration field_declaration; constant: enumerator;
		type: type_definition alias_declaration concept_definition; module: namespace_definition;
		type/body: struct_specifier union_specifier enum_specifier class_specifier; wrapper: template_declaration;
		name: .declarator .name function_declarator pointer_declarator; scope: .scope; body: .body;
		is/function: function_declarator operator_cast; is/variable: parenthesized_declarator; through: reference_declarator parenthesized_declarator;
		skip: compound_statement parameter_list template_parameter_list`

	scriptKeywords = `function: function; type/variable: class interface; type: type; type/constant: enum;
		module: namespace module; constant: const; variable: let var;
		modifier: export default declare async abstract public private protected static readonly override get set;
		reserved: if else for while do switch case return throw try catch finally import await new yield super with`
	scriptValues = `function: function =>; type/variable: class; modifier: async; reserved: require`
	scriptForms  = bareMethods | objects
	scriptNodes  = `function: function_declaration generator_function_declaration function_signature method_definition
			method_signature abstract_method_signature;
		type: class_declaration abstract_class_declaration interface_declaration type_alias_declaration enum_declaration;
		module: internal_module module; constant: enum_assignment;
		variable: variable_declarator field_definition public_field_definition property_signature;
		variable/value: assignment_expression pair; value: .value .right;
		is/function: arrow_function function_expression function generator_function; is/type: class;
		wrapper: export_statement lexical_declaration variable_declaration ambient_declaration;
		name: .name .property .left .key; scope: .object; body: .body;
		local: arrow_function function_expression function for_statement if_statement try_statement;
		skip: type_annotation type_parameters type_arguments formal_parameters`
)

// parsedLanguages are those for which the binding has a grammar.
var parsedLanguages = []language{
	{
		name: "bash", files: ".sh .bash .zsh .ksh .bats .bashrc .zshrc .bash_profile pkgbuild", tokens: shellTokens,
		blocks: braces, nameBytes: "-", forms: bareMethods | assignments | colonNames,
		keywords: `function: function; modifier: export readonly; reserved: if elif while until for case then else do local`,
		nodes:    `function: function_definition; variable: variable_assignment; wrapper: declaration_command; name: .name; body: .body; local: command compound_statement subshell if_statement for_statement while_statement case_statement`,
	},
	{
		name: "c", files: ".c .h", superset: "cpp: namespace class template", tokens: cppTokens, directive: '#', blocks: braces, keywords: cKeywords, forms: cForms,
		nodes: cNodes,
	},
	{
		name: "cpp", files: ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .inl .tpp .cu .cuh .ino", tokens: cppTokens,
		directive: '#', attach: "[", blocks: braces, keywords: cKeywords, forms: cForms,
		nodes: cNodes,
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
		nodes: `type: class_declaration struct_declaration interface_declaration enum_declaration record_declaration delegate_declaration;
			module: namespace_declaration file_scoped_namespace_declaration; constant: enum_member_declaration;
			function: method_declaration constructor_declaration destructor_declaration operator_declaration local_function_statement;
			variable: property_declaration event_declaration variable_declarator;
			wrapper: field_declaration event_field_declaration variable_declaration; name: .name .operator; body: .body .accessors;
			local: block arrow_expression_clause global_statement`,
	},
	{
		name: "css", files: ".css", blocks: braces, nameBytes: "-",
		tokens:   []token{{"/*", "*/", comment | multiline}, {`"`, `"`, escapes}, {`'`, `'`, escapes}},
		keywords: `section: @keyframes`,
		nodes:    `section: rule_set keyframes_statement; name: keyframes_name selectors; body: block keyframe_block_list`,
	},
	{
		name: "cue", files: ".cue", tokens: javaTokens, blocks: braces, forms: assignments, nameBytes: "#",
		nodes: `variable: field; name: label identifier; local: struct_lit`,
	},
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
		nodes: `keyword: call; name: .target .left arguments call binary_operator identifier alias; body: do_block; vague: unary_operator`,
	},
	{
		name: "elm", files: ".elm", tokens: haskellTokens, forms: signatures,
		keywords: `type: type alias; module: module; modifier: port; reserved: import`,
	},
	{
		name: "go", files: ".go", blocks: braces, forms: receivers | groups | labels,
		tokens: []token{
			{"//", "", comment}, {"/*", "*/", comment | multiline}, {"`", "`", multiline}, {`"`, `"`, escapes}, {`'`, `'`, escapes},
		},
		keywords: `function: func; type: type; constant: const; variable: var`,
		values:   `type/variable: struct; type/function: interface`,
		nodes: `function: function_declaration method_elem; method: method_declaration; type: type_spec type_alias;
			constant: const_spec; variable: var_spec field_declaration; wrapper: type_declaration const_declaration var_declaration;
			name: .name; scope: .receiver; body: .body; local: func_literal; skip: .value`,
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
		nodes: `type: class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration;
			function: method_declaration constructor_declaration compact_constructor_declaration annotation_type_element_declaration;
			variable: variable_declarator; constant: enum_constant; wrapper: field_declaration constant_declaration;
			name: .name; body: .body; skip: block .value formal_parameters`,
	},
	{
		name: "javascript", files: ".js .jsx .mjs .cjs", tokens: scriptTokens, attach: "@", nameBytes: "$", blocks: braces,
		keywords: scriptKeywords, values: scriptValues, forms: scriptForms,
		nodes: scriptNodes,
	},
	{
		name: "kotlin", files: ".kt .kts", tokens: nestingTokens, attach: "@", blocks: braces,
		keywords: `function: fun; type: class interface object typealias; type/constant: enum; variable: val var;
			modifier: public private protected internal open abstract final override sealed data inline value inner
				annotation suspend operator infix tailrec external const lateinit expect actual companion`,
		nodes: `type: class_declaration object_declaration companion_object type_alias; function: function_declaration;
			variable: property_declaration; constant: enum_entry; name: variable_declaration simple_identifier type_identifier;
			body: function_body class_body enum_class_body; skip: getter setter anonymous_initializer lambda_literal secondary_constructor;
			vague: class_parameter`,
	},
	{
		name: "ocaml", files: ".ml .mli", tokens: mlTokens, nameBytes: "'",
		keywords: `function: let and val external method; type: type class exception; module: module; modifier: rec`,
		nodes: `type: type_binding class_binding class_type_binding module_type_definition; module: module_binding;
			function: let_binding value_specification external method_definition;
			wrapper: value_definition type_definition module_definition class_definition; name: .name .pattern value_name; body: .body`,
	},
	{
		name: "php", files: ".php .phtml", attach: "#", nameBytes: "\\", blocks: braces,
		tokens: []token{
			{"//", "", comment}, {"/*", "*/", comment | multiline}, {"# ", "", comment}, {"<<<", "", heredoc},
			{`"`, `"`, escapes}, {`'`, `'`, escapes},
		},
		keywords: `function: function; type/variable: class trait; type: interface enum; module: namespace; constant: const case;
			modifier: public private protected static final abstract readonly var; reserved: use`,
		nodes: `type: class_declaration interface_declaration trait_declaration enum_declaration; module: namespace_definition;
			function: function_definition method_declaration; constant: const_element enum_case; variable: property_element;
			wrapper: const_declaration property_declaration; name: .name variable_name name; body: .body`,
	},
	{
		name: "protobuf", files: ".proto", tokens: cTokens, blocks: braces,
		keywords: `type: message service; type/constant: enum; function: rpc; reserved: option reserved`,
		nodes: `type: message enum service; function: rpc; constant: enum_field; variable: field map_field oneof_field;
			name: message_name enum_name service_name rpc_name identifier; body: message_body enum_body`,
	},
	{
		name: "python", files: ".py .pyi .pyw .bzl .star build.bazel sconstruct", tokens: pythonTokens, attach: "@", blocks: indented,
		keywords: `function: def; type: class type; modifier: async; reserved: else try except finally lambda`,
		values:   `function: lambda`, forms: assignments,
		nodes: `function: function_definition; type: class_definition type_alias_statement; variable: assignment;
			wrapper: decorated_definition; name: .name .left .attribute; scope: .object; body: .body; value: .right; is/function: lambda;
			local: for_statement while_statement with_statement pattern_list`,
	},
	{
		name: "ruby", files: ".rb .rake .gemspec .ru gemfile rakefile podfile vagrantfile", tokens: rubyTokens, nameBytes: "?!", blocks: endWord,
		keywords: `function: def; type: class; module: module; modifier: private protected public module_function private_class_method`,
		forms:    assignments,
		nodes: `function: method singleton_method; type: class; module: module; variable: assignment; name: .name .left .method;
			scope: .scope .object .receiver; body: .body; local: do_block block`,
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
		nodes: `function: function_item function_signature_item; macro: macro_definition; module: mod_item;
			type: struct_item enum_item union_item trait_item impl_item type_item associated_type;
			constant: const_item enum_variant; variable: static_item field_declaration; name: .name .type; body: .body;
			vague: token_tree; skip: .value`,
	},
	{
		name: "scala", files: ".scala .sc .sbt", tokens: nestingTokens, attach: "@", blocks: braces,
		keywords: `function: def; type: class trait object type enum; variable: val var given;
			modifier: private( protected( final sealed abstract implicit override lazy case inline opaque transparent open package`,
		nodes: `type: class_definition object_definition trait_definition enum_definition type_definition package_object;
			function: function_definition function_declaration; constant: simple_enum_case full_enum_case;
			variable: val_definition var_definition val_declaration var_declaration given_definition; name: .name .pattern; body: .body; local: block`,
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
		nodes: `type: class_declaration protocol_declaration typealias_declaration associatedtype_declaration;
			function: function_declaration protocol_function_declaration init_declaration; macro: macro_declaration;
			variable: property_declaration protocol_property_declaration; constant: enum_entry; name: .name .bound_identifier; body: .body;
			through: user_type; skip: computed_property lambda_literal; vague: subscript_declaration deinit_declaration`,
	},
	{
		name: "toml", files: ".toml", tokens: hashTokens,
		nodes: `section: table table_array_element; name: dotted_key bare_key quoted_key`,
	},
	{
		name: "tsx", files: ".tsx", tokens: scriptTokens, attach: "@", nameBytes: "$", blocks: braces,
		keywords: scriptKeywords, values: scriptValues, forms: scriptForms,
		nodes: scriptNodes,
	},
	{
		name: "typescript", files: ".ts .mts .cts", tokens: scriptTokens, attach: "@", nameBytes: "$", blocks: braces,
		keywords: scriptKeywords, values: scriptValues, forms: scriptForms,
		nodes: scriptNodes,
	},
}
