# Each macro is on a line that ends in a tag, and the script prints what the macro counted as
# "TAG FIGURE...". The macros that print for themselves get the tag as their message.
import Test
@noinline make(n) = [Ref(i) for i in 1:n]
@noinline fail(n) = (make(n); error("on purpose"))
say(tag, figures...) = println(join((tag, figures...), ' '))
say(tag, stats::NamedTuple) = say(tag, Base.gc_alloc_count(stats.gcstats), stats.bytes)
make(1)

@time "time" make(3) # time
@timev "timev" make(4) # timev
@showtime make(5) # make(5)
say("timed", @timed make(6)) # timed
say("allocations", @allocations make(7)) # allocations
say("allocated", @allocated make(8)) # allocated
say("block_count", @allocations begin make(9); make(1) end) # block_count
say("block_bytes", @allocated begin make(10); make(1) end) # block_bytes
say("nothing", @allocations 1 + 1) # nothing

function in_loop()
    for n in 1:5
        stats = @timed make(n) # loop
        say("loop", stats)
    end
end
in_loop()

@inline inlined(n) = @allocations make(n) # inlined
calls_inlined() = (inlined(11), inlined(12))
foreach(count -> say("inlined", count), calls_inlined())

function nested()
    outer = @timed begin # outer
        make(13)
        inner = @timed make(14) # inner
        bytes = @allocated make(15) # inner_bytes
    end
    say("outer", outer), say("inner", inner), say("inner_bytes", bytes)
end
nested()

function recurse(depth, all)
    depth == 0 && return make(2)
    stats = @timed recurse(depth - 1, all) # recursive
    push!(all, stats)
    nothing
end
let all = []
    recurse(3, all)
    foreach(stats -> say("recursive", stats), all)
end

function throws()
    for n in 16:19
        try
            @time "throws" isodd(n) ? fail(100) : make(n) # throws
        catch
            make(200)
        end
    end
end
throws()

fresh(x) = (x, [x])
say("compiles", @timed Base.invokelatest(fresh, 1.5)) # compiles

@time "defines" begin # defines
    defined(x) = x
    make(20)
end

begin
    make(21)
    @time "first" make(22) # first
    for i in 1:2
        say("second", @allocations make(23)) # second
    end
end

function spread()
    Threads.@threads for i in 1:4
        make(50)
    end
end
spread()
say("threads", @timed spread()) # threads

function in_task()
    stats = @timed (make(24); yield(); make(25)) # task
    say("task", stats)
end
wait(Threads.@spawn in_task())

# Julia gives these the line of a library, of another statement, or none.
macro wrapped(expression)
    :(identity($(esc(expression))))
end
say("wrapped", @wrapped @allocations make(29)) # wrapped
foreach(count -> say("generated", count), [@allocations make(n) for n in 1:2]) # generated
say("continued",
    @allocations make(30)) # continued
Test.@test say("tested", @allocations make(31)) === nothing # tested

module Inner
@time "module" Main.make(32) # module
end

begin_region(name) = ccall(:alloctrace_v1_region_begin, Cvoid, (Cstring,), name)
end_region() = ccall(:alloctrace_v1_region_end, Cvoid, ())
function in_regions()
    begin_region("around")
    make(33)
    stats = @timed (begin_region("inside"); make(34); end_region()) # region
    end_region()
    say("region", stats)
end
in_regions()

# These read the same counters, and are no macros.
function by_hand()
    before = Base.gc_num()
    make(26)
    Base.GC_Diff(Base.gc_num(), before), Base.gc_bytes(), Base.gc_live_bytes()
end
by_hand()
say("around", @timed by_hand()) # around

both() = (@allocations(make(27)), @allocated(make(28))) # both # both_bytes
foreach(say, ("both", "both_bytes"), both())
