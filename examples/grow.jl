# A cache that grows, harmless churn, one spike, and code that is compiled for each request.

const CACHE = Dict{Int, Vector{Float64}}()

remember(i) = (CACHE[i] = rand(2_000); nothing)
churn() = sum(rand(20_000))
spike() = sum(ones(30_000_000))
request(i) = Base.invokelatest(eval(:(x -> x + $i)), 1)

function main()
    for i in 1:2_000
        remember(i)
        churn()
    end
    GC.gc()
    spike()
    foreach(request, 1:300)
    GC.gc()
end

main()
