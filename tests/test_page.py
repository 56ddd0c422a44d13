"""The page, in Chromium."""

import re

import pytest
from harness import PROGRAMS, ROOT, WORKLOADS
from playwright.sync_api import expect, sync_playwright
from test_following import fold


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def visit(browser):
    """Opens a file, which must raise no error and ask for nothing else."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("console", trouble.append)
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert trouble == []


def page_of(space, *options):
    space.cli("html", "t.trace", "-o", "page.html", *options)
    return space.folder / "page.html"


def column(page, section, index):
    return page.locator(f"#{section} tbody td:nth-child({index})").all_inner_texts()


def test_flame_graph_and_code(analyzed, visit):
    analyzed.trace(analyzed.build("hidden.c", "-fembed-bitcode", compiler="clang"))
    page = visit(page_of(analyzed))
    total = analyzed.totals("--phase", "program")["allocations"]
    pointed = page.locator("#pointed")
    expect(pointed).to_have_text(f"{total:,}, 100.0%: all")
    page.keyboard.press("/")
    page.keyboard.type("make_row")
    expect(page.locator("#matches")).to_contain_text("matches: 200,")
    page.select_option("#metric", "bytes")
    expect(page.locator("#matches")).to_contain_text("matches: 156.3 KiB,")
    page.check("#invert")
    page.locator("#flame").click(position={"x": 5, "y": 28})
    expect(pointed).to_contain_text("make_row")
    expect(page.locator("#details .hot").first).to_contain_text("calloc")

    page.uncheck("#invert")
    page.select_option("#metric", "allocations")
    page.focus("#flame")
    while " frame " not in pointed.inner_text():
        before = pointed.inner_text()
        page.keyboard.press("ArrowDown")
        assert pointed.inner_text() != before
    page.keyboard.press("Enter")
    expect(page.locator("#details h2")).to_have_text("frame")
    call = page.locator("#details .hot", has_text="@smooth")
    expect(call).to_contain_text("200")
    call.get_by_role("button", name="smooth").click()
    expect(page.locator("#details h2")).to_have_text("smooth")
    page.focus("#flame")
    page.keyboard.press("Escape")
    expect(pointed).to_contain_text(": all")

    counts = column(page, "sites", 1)
    page.locator("#sites th").get_by_role("button", name="allocations").click()
    assert column(page, "sites", 1) == sorted(counts, key=int) != counts
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == light


def test_history_keeps_a_short_peak_however_long_the_run(space, visit):
    source = space.folder / "spike.c"
    source.write_text(
        f'#include <alloctrace/alloctrace.h>\n#include "{PROGRAMS}/case.h"\n'
        "CASE void spike(void) { CHURN(1, 50 << 20); }\n"
        "int main(int argc, char **argv) { keep(malloc(1 << 20)); CHURN(atoi(argv[1]), 64);\n"
        'alloctrace_region_begin("late"); spike(); CHURN(atoi(argv[1]), 64);\n'
        "alloctrace_region_end(); }"
    )
    program, sizes = space.build(source), []
    for count in 200000, 2000000:
        space.trace(program, count)
        page = visit(path := page_of(space))
        sizes.append(path.stat().st_size)
        expect(page.locator("#peak")).to_have_text("peak 51.0 MiB")
        expect(page.locator("#history .legend")).to_contain_text("spike")
        expect(page.locator("#history .region")).to_have_text("late")
        expect(page.locator("#spread tr", has_text="≤ 64 B")).to_contain_text(f"{2 * count:,}")
        expect(page.locator("#spread tr", has_text="never freed")).to_have_text("never freed1")
    assert sizes[1] < 1.1 * sizes[0]


def test_names_and_source_stay_text(space, visit):
    evil = "</script><img src=x onerror=alert(1)><!--"
    script = space.folder / "<b>.py"
    script.write_text(
        f"import alloctrace\ndef f(): return bytearray(9 << 20)  # {evil}\n"
        f"f.__code__ = f.__code__.replace(co_qualname={evil!r})\n"
        f"with alloctrace.region({evil!r}): f()"
    )
    space.python(script, evil)
    page = visit(page_of(space))
    page.locator("#sites").get_by_role("button", name=evil).click()
    expect(page.locator("#details .hot")).to_contain_text(f"# {evil}")
    assert page.locator("img, b").count() == 0


def test_100000_stacks(space, visit):
    space.trace(space.build(WORKLOADS / "spread.c"), "stacks", "100000")
    page = visit(page_of(space))
    page.check("#invert")
    expect(page.locator("#pointed")).to_contain_text("100,000, 100.0%")


@pytest.mark.slow_on_older_julias
def test_julia(space, julia, visit):
    space.julia(julia, ROOT / "examples/demo.jl", env={"ALLOCTRACE_CPU": "1"})
    page = visit(page_of(space))
    expect(page.locator("#compilation")).to_contain_text("InstCombinePass")
    expect(page.locator("#history h2")).to_contain_text("Live heap")
    page.locator("#sites").get_by_role("button", name="sum_of_diff_1").first.click()
    expect(page.locator("#details .hot").first).to_contain_text("diff(")
    expect(page.locator("#details")).to_contain_text("@julia_")


CAUSES = """halve(x) = sum(x[1:50])
@noinline scale(x) = [2x]
dispatch(items) = foreach(scale, items)
const data, items = rand(100), Any[1.5, 2, 3f0]
for _ in 1:300; halve(data); end
dispatch(items)
"""


def leftmost_names(page):
    """What the page says of each box on the way down from the root, by the widest children."""
    page.focus("#flame")
    page.keyboard.press("Escape")
    return page.evaluate("""() => Array.from({length: 60}, () => {
        flame.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowDown"}));
        return pointed.textContent.replace(/^.*?: /, "");
    })""")


@pytest.mark.slow_on_older_julias
def test_own_code_types_dispatch_and_causes(space, julia, visit):
    (space.folder / "causes.jl").write_text(CAUSES)
    space.julia(julia, "causes.jl")
    page = visit(page_of(space, "--focus", "^halve$"))
    names = leftmost_names(page)
    assert "causes.jl" in names[0] and any(name.startswith("getindex") for name in names)
    assert re.match(r"(Vector|Memory)\{Float64\}$", names[-1])
    page.keyboard.press("Enter")
    card = page.locator("#causes .cause").first
    expect(card.locator("h3")).to_have_text(re.compile(r"300 causes.jl:1 +halve"))
    expect(card.locator(".why")).to_contain_text("a slice's copy")
    why = space.json("why", "t.trace", "halve")["rows"][0]
    expect(card.locator(".change")).to_have_text(why["subject"])
    expect(card.locator(".fix")).to_have_text(why["remedy"].replace("`", ""))
    page.check("#hide-libraries")
    *own, leaf = dict.fromkeys(leftmost_names(page))
    assert all("causes.jl" in name for name in own) and "{Float64}" in leaf
    for control in "#hide-libraries", "#from-own", "#types":
        page.uncheck(control)
    whole = leftmost_names(page)
    assert "causes.jl" not in whole[0] and "{Float64}" not in whole[-1]

    page = visit(page_of(space, "--focus", "^scale$"))
    marked = {name.split()[0]: "called dynamically" in name for name in leftmost_names(page)}
    assert [name for name in marked if marked[name]] == ["scale"]


def test_differential_flame_graph(analyzed, visit):
    for name, flags in ("old", []), ("new", ["-DNEW"]):
        program = analyzed.build("versions.c", *flags, name=f"{name}-build")
        analyzed.trace(program, env={"ALLOCTRACE_OUTPUT": name})
    analyzed.cli("diff", "old", "new", "--html", "diff.html")
    page = visit(analyzed.folder / "diff.html")
    expect(page.locator("#pointed")).to_have_text("272 → 245: all")
    assert column(page, "sites", 1) == ["-25", "-9", "+7"]


def test_a_dragged_range(analyzed, visit):
    analyzed.trace(analyzed.build("growing.c"))
    page = visit(page_of(analyzed))
    chart = page.locator("#history svg")
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 60, steps=3)
    page.mouse.up()
    start, end = re.findall(r"[\d.]+", page.locator("#range-caption").inner_text())
    rows = {
        where.split()[-1]: (int(count.replace(",", "")), growth)
        for where, count, growth in zip(*(column(page, "range", i) for i in (5, 1, 3)), strict=True)
    }
    expected = analyzed.by_function("--from", start, "--to", end)
    assert 40 < expected["leak"][0] < 90
    # The caption rounds to milliseconds, and a late round may be made up for in one of those.
    assert rows["leak"][0] == pytest.approx(expected["leak"][0], abs=5)
    assert rows["fill_cache"][1] == "0 B" and "allocate_once" not in rows
    page.select_option("#metric", "allocations")
    total = sum(count for count, _ in rows.values())
    expect(page.locator("#pointed")).to_have_text(f"{total:,}, 100.0%: all")
    page.select_option("#metric", "growth")
    page.click("#range-reset")
    expect(page.locator("#range")).to_be_hidden()
    total = analyzed.totals("--phase", "program")["allocations"]
    expect(page.locator("#pointed")).to_have_text(f"{total:,}, 100.0%: all")


@pytest.mark.slow_on_older_julias
def test_collections_on_the_chart(space, julia, visit):
    script = "for _ in 1:3; zeros(10^6); GC.gc(); end; print(Base.gc_num().pause)"
    count = int(space.julia(julia, "-e", script).stdout)
    page = visit(page_of(space))
    expect(page.locator("#pauses")).to_contain_text(f"{count} collections")
    assert 3 <= page.locator("#history .pause").count() <= count


def test_holders_of_a_clicked_site(space, visit):
    space.trace(space.build("holders.c"), env={"ALLOCTRACE_SNAPSHOT": "1"})
    page = visit(page_of(space))
    roots = page.locator("#holders .root")
    expect(roots.first).to_contain_text("list a global at holders.c:")
    page.locator("#sites").get_by_role("button", name="make_static").click()
    expect(page.locator("#holders h2")).to_have_text("Holders: make_static")
    expect(roots).to_have_text(re.compile(r"^remembered a global .*; retains 6.8 KiB$"))


def test_history_of_folded_events(space, visit):
    source = space.folder / "spike.c"
    source.write_text(
        f'#include "{PROGRAMS}/case.h"\n'
        "CASE void spike(void) { CHURN(1, 50 << 20); }\n"
        "int main(void) { keep(malloc(1 << 20)); CHURN(100000, 64); spike(); CHURN(900000, 64); }"
    )
    space.trace(space.build(source))
    fold(space, space.folder / "t.trace", 0.5, 0.9).rename(space.folder / "t.trace")
    page = visit(page_of(space))
    expect(page.locator("#peak")).to_have_text("peak 51.0 MiB")
    expect(page.locator("#history .legend")).to_contain_text("spike")
