# Uses Julia's own profilers. Prints the Refs that Profile.Allocs saw, and whether @profile sampled.

using Profile

@noinline box(i) = Ref(i)
@noinline refs(count) = foreach(i -> Base.donotdelete(box(i)), 1:count)
@noinline before() = (refs(100); nothing)
@noinline during() = (refs(200); nothing)
@noinline after() = (refs(300); nothing)
@noinline sampled() = (refs(2_000_000); nothing)

before()
Profile.Allocs.@profile sample_rate = 1 during()
after()
@profile sampled()

in_refs(allocation) = any(frame -> frame.func == :refs, allocation.stacktrace)
println(count(in_refs, Profile.Allocs.fetch().allocs), " ", !isempty(Profile.fetch()))
