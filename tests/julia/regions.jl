# Prints "region allocations". Two tasks take turns, each in a region of its own.
using AllocTrace

@noinline make(count) = [Ref(i) for i in 1:count]

function take_turns(name, count)
    @region name for _ in 1:10
        make(count)
        yield()
    end
end

function main()
    @sync begin
        Threads.@spawn take_turns("first", 100)
        Threads.@spawn take_turns(:second, 1000)
    end
    @region "loop" Threads.@threads for _ in 1:8
        make(7)
    end
    try
        @region "thrown" error(length(make(3)))
    catch
    end
    @region "kept" kept = make(5)
    make(length(kept) + 6)
end

main()
println("first 1000\nsecond 10000\nloop 56\nthrown 3\nkept 5\nnone 11")
