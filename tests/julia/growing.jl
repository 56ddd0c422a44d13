# A cache that grows, harmless churn, one spike, and code that is compiled for each request.

const CACHE = Dict{Int, Vector{Float64}}()

@noinline remember(i) = (CACHE[i] = zeros(2048); nothing)
@noinline churn() = sum(zeros(20_480))
@noinline spike() = sum(zeros(20_000_000))
@noinline request(i) = Base.invokelatest(eval(:(x -> x + $i)), 1) # compiles
@noinline box(i) = Ref(i)
@noinline afterwards() = foreach(i -> Base.donotdelete(box(i)), 1:1000)

function main(rounds, requests)
    for i in 1:rounds
        remember(i)
        churn()
        i == rounds ÷ 2 && spike()
    end
    foreach(request, 1:requests)
    GC.gc()
    afterwards()
end

main(parse(Int, ARGS[1]), parse(Int, ARGS[2]))
