# A threaded SAXPY that is recorded only once it is warm. examples/saxpy.sh starts it.
using AllocTrace

function saxpy!(y, a, x)
    Threads.@threads :static for i in eachindex(x, y)
        @inbounds y[i] += a * x[i]
    end
    return y
end

function warm_up(n)
    x, y = rand(Float32, n), zeros(Float32, n)
    saxpy!(y, 2.0f0, x)
    return x, y
end

function main(rounds)
    x, y = warm_up(2^22)
    AllocTrace.resume()
    @region "saxpy" for _ in 1:rounds
        saxpy!(y, 2.0f0, x)
    end
    AllocTrace.pause()
    println(sum(y) / sum(x))
end

main(300)
