# Spends its time on compiling one function for several types.

@noinline work(T) = sort!(T.(rand(1:100, 50)))

main() = (work(Int16), work(Float32), work(UInt32))

main()
