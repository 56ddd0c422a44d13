# Prints the seconds that COUNT allocations take, 25 frames deep. Usage: allocate.jl COUNT [profile]

using Profile

@noinline box(i) = Ref(i)

@noinline function descend(frames, count)
    frames > 0 && return Base.donotdelete(descend(frames - 1, count))
    for i in 1:count
        Base.donotdelete(box(i))
    end
end

function timed(count, profile)
    profile && Profile.Allocs.start(sample_rate=1)
    seconds = @elapsed descend(5, count)
    Profile.Allocs.stop()
    return seconds
end

timed(1, false)
println(timed(parse(Int, ARGS[1]), length(ARGS) > 1))
