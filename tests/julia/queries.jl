# Asks about results, at the prompt of `alloctrace julia`. The package Tally must have been loaded.

function printed(ask)
    path = tempname()
    open(file -> redirect_stdout(ask, file), path, "w")
    return read(path, String)
end

total(ask) = parse(Int, first(split(printed(ask))))

module Rows
@noinline row(count) = zeros(count)
end

work(count) = (Tally.packaged(count), Rows.row(3))
inside(count) = @allocations Tally.packaged(count)
work(1), inside(1)
few = @alloctrace work(40)
more = @alloctrace work(47)

@assert occursin("is inside Tally. To look there: report(result; own = Tally)", few.report)
@assert !occursin("Tally.jl", few.report)
@assert occursin("Tally.jl:3", printed(() -> report(few; own = Tally)))
@assert occursin("[Ref(i) for i", printed(() -> why(few; own = Tally, limit = 1)))
@assert total(() -> report(few; focus = Tally)) == inside(40)
@assert total(() -> report(few; focus = r"^PACKAGED$"i, by = (:line, :type))) == inside(40)
@assert total(() -> report(few; ignore = [Tally, Rows.row])) < 3
@assert occursin(r"\+7 .* grew +Tally.jl", printed(() -> diff(few, more; own = Tally)))
@assert occursin(r"\n +40 .* RefValue|\n +40 .* Ref\b", printed(() -> tree(few; bottom_up = true)))
@assert occursin("::Vector{Float64}", printed(() -> ir(few, Rows.row; typed = true)))
@assert occursin(r"heap .* call", printed(() -> ir(few, Rows.row; asm = true)))
@assert diff([1, 3]) == [2]
@assert occursin("Unknown option --onw", try report(few; onw = 1) catch error; error.msg end)

# Another module's names win over ours, and ours can still be qualified.
module Models
export report
report(model) = "a model's report"
end
module User
using AllocTrace, ..Models
@assert report(1) == "a model's report"
tree = 1
end
@assert total(() -> AllocTrace.report(few)) == few.allocations
println("all agree")
