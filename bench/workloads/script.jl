# A short script as people write them. Nearly all of its second goes into compiling.
struct Reading{T}
    station::String
    value::T
end

function summarize(readings)
    by_station = Dict{String,Vector{Float64}}()
    for reading in readings
        push!(get!(Vector{Float64}, by_station, reading.station), reading.value)
    end
    means = [(name, sum(values) / length(values)) for (name, values) in by_station]
    sort!(means; by = last)
    join(("$name $(round(mean; digits = 2))" for (name, mean) in means), ", ")
end

readings = [Reading("station $(i % 7)", sqrt(i)) for i in 1:20_000]
println(summarize(readings))
values = map(reading -> reading.value, readings)
println(maximum(abs.(values .- sum(values) / length(values))))
