# With "show", prints the @code_typed of each case, with places and without. Otherwise runs each case
# twice, and prints its name and the second @allocations.
struct Rig
    spring::Real
end
gain = 1.5

energy(rig, x::Float64) = rig.spring * gain - x

@noinline fresh(n) = Ref(n)

function captures(n)
    total = n
    add = x -> (total += x)
    try
        Base.inferencebarrier(add)(1f-7)
    catch
        total = nothing
    end
    return fresh(total), 'c', 0x12, :done, fresh(n)
end

function grows(words; by = 2)
    lengths = Dict{String,Vector{<:Real}}()
    for word in words
        lengths[word] = fill(1.0e6, by)
    end
    return lengths
end

const SECRET = "not for the trace"
@eval embeds() = fresh($(SECRET * "!"))

quiet(x) = 2x + 1

const CASES = (
    energy => (Rig(2.0), 3.0),
    captures => (1000,),
    grows => (["a", "b"],),
    embeds => (),
    quiet => (1,),
)

@noinline count_of(f::F, arguments) where {F} = @allocations Base.donotdelete(@noinline f(arguments...))

for (f, arguments) in CASES
    if ARGS == ["show"]
        code = only(code_typed(f, typeof.(arguments); debuginfo = :source))
        println("julia> @code_typed $f(…)")
        show(stdout, MIME("text/plain"), code)
        println()
        show(stdout, MIME("text/plain"), only(code_typed(f, typeof.(arguments))))
        println()
    else
        count_of(f, arguments)
        println(f, " ", count_of(f, arguments))
    end
end
