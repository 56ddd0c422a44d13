# The analyzer's commands, for results.

name_of(f::Union{Function,Type}) = String(nameof(f))
name_of(f) = string(f)

function look(command::String, result::Result, @nospecialize(options), @nospecialize(f = nothing))
    subject = f === nothing ? String[] : ["--", name_of(f)]
    print(analyze(command, [query_words([result.serial], options); subject]))
end

"""
    report(result; options...)

Print the lines that allocated most. Each keyword is an option of `alloctrace report`, with `_` for
`-`, as in `report(result; own = JSON, by = (:function, :type), limit = 30)`. `own`, `focus` and
`ignore` take a module, a function, a regular expression, or several of those.
"""
report(result::Result; options...) = look("report", result, options)

"""
    why(result, [f]; options...)

Print the cause and the remedy for each leading line, or for those of `f`. The options are those of
[`report`](@ref): `why(result; own = JSON)` explains the lines inside that package.
"""
why(result::Result, @nospecialize(f = nothing); options...) = look("why", result, options, f)

"Print the call tree. It takes the options of [`report`](@ref), and `bottom_up = true`."
tree(result::Result; options...) = look("tree", result, options)

"""
    diff(old::AllocTrace.Result, new::AllocTrace.Result; options...)

Print what grew, shrank, came and went. It takes the options of `AllocTrace.report`, and
`html = path` for a differential flame graph.
"""
Base.diff(old::Result, new::Result; options...) =
    print(analyze("diff", query_words([old.serial, new.serial], options)))

"Print the lines of `f`, as they were when it was measured, with what each allocated."
source(result::Result, @nospecialize(f); options...) = look("source", result, options, f)

"Print the calls in `f` that allocated out of sight."
hidden(result::Result, @nospecialize(f); options...) = look("hidden", result, options, f)

"""
Print the LLVM IR that `f` ran as, with what each instruction allocated. With `typed = true` it
prints Julia's typed code, and with `asm = true` the machine code.
"""
ir(result::Result, @nospecialize(f); options...) = look("ir", result, options, f)

"Write a page with the flame graph, source and IR, and return its path."
function html(result::Result, path::AbstractString = tempname(; cleanup = false) * ".html"; options...)
    analyze("html", [query_words([result.serial], options); "--output=$path"])
    return abspath(path)
end

"""
Exports `why`, `report` and `tree` so that they give way to any other module's. Julia refuses a name
that two modules export, unless one of the two is marked as deprecated. The mark would print
warnings under `--depwarn`, and cannot be set while a package is precompiled, so then the names
are not exported at all.
"""
function export_common_names()
    Base.JLOptions().depwarn == 0 && ccall(:jl_generating_output, Cint, ()) == 0 || return
    for name in (:why, :report, :tree)
        # The other way round, Julia 1.12 forgets the export.
        Base.deprecate(AllocTrace, name)
        Core.eval(AllocTrace, Expr(:export, name))
    end
end
