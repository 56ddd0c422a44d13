# Prints "function allocations bytes" as Julia counts them, for the functions whose IR is read.

@noinline sum_of_diff_1(x) = sum(diff(x))

@noinline function sum_of_diff_1_loop(x)
    total = zero(eltype(x))
    for i in 2:length(x)
        total += x[i] - x[i-1]
    end
    return total
end

@noinline f() = rand(100)
@noinline g() = f() # calls f
@noinline one_line(x) = (Ref(x[1]), Ref{Any}(length(x) + 1000))
@noinline triple(x::Float64) = (x, 2x, 3x)
@noinline dynamically(value) = (Base.inferencebarrier(triple)(value[]); nothing)

const X, VALUE = rand(100), Ref{Any}(1.0)
for call in (:(sum_of_diff_1(X)), :(sum_of_diff_1_loop(X)), :(g()), :(one_line(X)), :(dynamically(VALUE)))
    @eval warm() = (Base.donotdelete($call); nothing)
    @eval measure() = (@allocations(warm()), @allocated(warm()))
    Base.invokelatest(() -> warm())
    println(call.args[1], " ", join(Base.invokelatest(() -> measure()), " "))
end
