"""Words that people bring from other languages and tools, and what BNQL has in their place."""

_INSTEAD = {
    "print println printf puts echo display disp cat say write": (
        "a question prints its own answer, as in P(A=1); a comment starts with #"
    ),
    "edit modify update alter replace": (
        "`change` replaces rows of a table, and a new `cpt` all of it; see also `help rename`"
    ),
    "delete del drop rm erase": "`remove` drops a variable, and `forget` an observation",
    "clear reset retract unobserve unset": (
        "`forget` drops the observations, `remove` variables, and `undo` the last change"
    ),
    "list ls dir summary info inspect": "`show` prints the model, and `show X` one table",
    "import open read source run use": '`load "FILE"` opens a network or runs a script',
    "export dump store": '`save "FILE"` writes the model; for answers see `help export`',
    "plot graph visualise visualize": '`draw "net.svg"` draws the network, and `sweep` a curve',
    "node variable declare create add": "declare a variable as in var Rain {no, yes}",
    "edge arc link parents table cpd": "a table names its parents, as in cpt Wet | Rain",
    "set const param parameter define": (
        "`let p = 0.2` names a number, and `observe A=1` sets evidence"
    ),
    "evidence given finding observation": "set evidence with `observe A=1`, or ask P(B | A=1)",
    "probability prior posterior infer ask select": "ask with P, as in P(Rain | Wet=yes)",
    "train estimate": "`fit` estimates the tables from rows, and `learn` the arcs too",
    "simulate generate": 'draw rows as in sample 1000 into "rows.csv"',
    "dsep dseparated": "ask as in independent(A, B | C)",
    "evpi evsi vpi": "ask for the value of information as in voi(Rain)",
    "for while loop": "there are no loops, but `sweep` asks a question at many values",
}
INSTEAD_OF = {word: hint for words, hint in _INSTEAD.items() for word in words.split()}
