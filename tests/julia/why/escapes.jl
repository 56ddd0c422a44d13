# Mutable objects that escape.

# case: escapes_into_a_call
# cause: an object that escapes | Counter
mutable struct Counter
    total::Float64
end
@noinline bump!(counter, x) = (counter.total += x; nothing)
const count = Ref(100)
function run()
    s = 0.0
    for i in 1:count[]
        counter = Counter(0.0)
        bump!(counter, i)
        s += counter.total
    end
    s
end

# case: escapes_by_return
# cause: an object that escapes | Cell
mutable struct Cell
    value::Float64
end
@noinline make_cell(x) = Cell(x)
const count = Ref(100)
run() = (s = 0.0; for i in 1:count[]; s += make_cell(0.5i).value; end; s)

# case: escapes_into_a_container
# cause: an object that escapes | Sample
# remedy: make `Sample` immutable if its fields never change
# edit: mutable struct => struct
mutable struct Sample
    value::Float64
end
const samples = Vector{Sample}(undef, 100)
run() = for i in 1:100
    samples[i] = Sample(i)
end
