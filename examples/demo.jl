# Three ways to allocate without meaning to.

sum_of_diff_1(x) = sum(diff(x))

function captured(x)
    total = 0.0
    foreach(value -> total += value, x)
    return total
end

halves(x) = sum(x[1:50]) / sum(x[51:end])

function main()
    x = rand(100)
    return sum(sum_of_diff_1(x) + halves(x) for _ in 1:1000) + captured(x)
end

main()
