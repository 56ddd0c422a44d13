# A field whose type is not concrete makes each step of a loop allocate.

struct Spring{T}
    k::T
end

struct Rig
    spring::Spring
end

function energy(rig, xs)
    e = 0.0
    for x in xs
        e += rig.spring.k * x
    end
    return e
end

energy(Rig(Spring(2.0)), rand(1000))
