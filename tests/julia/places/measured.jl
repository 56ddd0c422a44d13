# Measures a function of a file that is edited in between, and one whose inlined frame 1.12 loses.
using AllocTrace

const EDITED = abspath("edited.jl")
const STEADY = "function steady()\n    return zeros(3) # steady\nend\n"
const BEFORE = "function changed()\n    return zeros(3) # before\nend\n"
const AFTER = "function changed()\n    return zeros(30) # after\nend\n"

function show_source(title, result, f)
    println("=== ", title)
    source(result, f)
    println("===")
end

write(EDITED, STEADY * BEFORE)
include(EDITED)
first_result = @alloctrace changed()
show_source("unedited", first_result, changed)

# As Revise does, this evaluates the one method that differs, and leaves the other's lines alone.
text = "# added\n"^10 * STEADY * AFTER
write(EDITED, text)
Core.eval(Main, Meta.parseall(text; filename = EDITED).args[end])
show_source("shifted", (@alloctrace steady()), steady)
show_source("revised", (@alloctrace changed()), changed)

write(EDITED, "# added\n"^20 * STEADY * AFTER)
include(EDITED)
show_source("included", (@alloctrace steady()), steady)
show_source("earlier", first_result, changed)

function captures(values)
    total = 0.0
    foreach(x -> (total += x), values)
    total
end
const VALUES = rand(1000)
outer() = captures(VALUES)
outer()
result = @alloctrace outer()
println("outer ", result.serial, " ", result.allocations, " ", @allocations outer())
result = @alloctrace sum(zeros(5) .+ 1)
println("nested ", result.serial, " ", result.allocations)
