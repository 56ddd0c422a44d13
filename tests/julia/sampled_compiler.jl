# The program's allocations lie next to the compiler's, in each way that the two can meet. Prints
# Julia's own count for a call that has to be compiled first.
const KEPT = Any[]
@noinline keep(n) = (for _ in 1:n; push!(KEPT, Ref(n)); end; n)

@generated function made(x)
    keep(301) # generator
    :(x + 1)
end

@generated refuses(x) = error("no code")

@generated function waits(x)
    yield()
    :(x)
end

function attempt(f)
    try
        Base.invokelatest(f, 1)
    catch
    end
    keep(302) # after an exception
end

first_call(x) = sum(abs2, [x, x])
count_first_call() = @allocations Base.invokelatest(Base.inferencebarrier(first_call), Int16(1))

sizehint!(KEPT, 10_000)
made(1.5f0)
attempt(refuses)
other = @async keep(303)
attempt(waits)
wait(other)
println(count_first_call())
