package rank

var hybridModel = Model{Linear: Features{ChunkLead: 2, FileLead: 3, CosineLead: 1, NameShare: 2, NameMatched: 1, Declares: 1, DeclaresSymbol: 4, Test: -2, Prose: -2, Example: -2, Vendored: -2, Generated: -2, Data: -2}}
var lexicalModel = hybridModel
