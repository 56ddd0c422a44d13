# Each buffer has a size of its own, 10,000 times the number in its mark, by which the test finds it.
@noinline keep(x) = (Base.donotdelete(x); true)
@time keep(zeros(UInt8, 10_000)) # 1
@time keep(zeros(UInt8, 20_000)) # 2
@elapsed keep(zeros(UInt8, 30_000)) # 3
@time begin
    keep(zeros(UInt8, 40_000)) # 4
    keep(zeros(UInt8, 50_000)) # 5
end
for _ in 1:1
    keep(zeros(UInt8, 60_000)) # 6
    @time keep(zeros(UInt8, 70_000)) # 7
end
@inbounds for _ in 1:1
    keep(zeros(UInt8, 80_000)) # 8
end
function timed()
    keep(nothing)
    @time keep(zeros(UInt8, 90_000)) # 9
end
timed()
@assert keep(zeros(UInt8, 100_000)) # 10
@allocated keep(zeros(UInt8, 110_000)) # 11
