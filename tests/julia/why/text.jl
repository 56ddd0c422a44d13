# Strings, exceptions and tasks. test_why_julia.py says how a case is written.

# case: interpolation_for_io
# cause: string building | "$a and $(first(b, 9))."
const io = IOBuffer(sizehint = 1000)
function report(io, a, b)
    println(io, "$a and $(first(b, 9)).")
end
const word = Ref("one")
run() = (truncate(io, 0); report(io, word[], "two"); position(io))

# case: lazy_string
# cause: string building | "bad value $x"
@noinline check(holds, message) = holds || error(message)
function total(n)
    s = 0
    for x in 1:n
        check(x > 0, "bad value $x")
        s += x
    end
    s
end
run() = total(50)

# case: appending
# cause: string building | text
const words = fill("ab", 100)
function together(words)
    text = ">"
    for word in words
        text *= word
    end
    text
end
run() = together(words)

# case: split
# cause: a split string | split(line, ',')
const csv = Ref("1,22,333")
function letters(line)
    n = 0
    for field in split(line, ',')
        n += length(field)
    end
    n
end
run() = letters(csv[])

# case: substring
# cause: a substring's copy | line[3:6]
const date = Ref("D:2024")
year(line) = parse(Int, line[3:6])
run() = year(date[])

# case: regex_test
# cause: a regex match | match(r"(\d)+", line)
const sample = Ref("a12")
has_digit(line) = match(r"(\d)+", line) !== nothing
run() = has_digit(sample[])

# case: failed_parse
# cause: an exception | parse
# remedy: `tryparse`
const sample = Ref("x")
function number(text)
    try
        parse(Int, text)
    catch
        0
    end
end
run() = number(sample[])

# case: tasks
# cause: a new task
# remedy: larger share
run() = sum(i -> fetch(Threads.@spawn 2i)::Int, 1:10)

# case: lines
# cause: a line that was read | eachline(io)
# remedy: eachsplit
function letters(io)
    n = 0
    for line in eachline(io)
        n += length(line)
    end
    n
end
run() = letters(IOBuffer("a\nbb\nccc\n"))

# case: regex_search
# cause: a regex search's workspace | occursin(r"\d", line)
# cause: string building | uppercase(line)
# remedy: in place of the regex
const sample = Ref("a12")
shout(line) = occursin(r"\d", line) ? uppercase(line) : line
run() = shout(sample[])
