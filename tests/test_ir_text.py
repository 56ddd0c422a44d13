"""IR with no run: files, pasted text, and text that is not IR."""

import json

import pytest

OPAQUE = """
%pair = type { i8, [3 x i32], <4 x float> }
define ptr @"odd name"(i64 %n) {
  %a = alloca %pair, i64 2, align 16
  %b = alloca <{ i8, ptr addrspace(10) }>
    #dbg_value(i64 %n, !1, !DIExpression(), !2)
  %c = call noalias ptr @elsewhere(i64 %n)
  %d = call ptr @ijl_something_new(ptr %c)
  %e = call ptr @NRT_MemInfo_alloc_aligned(i64 %n, i32 32)
  call void @NRT_decref(ptr %e)
  %slot = load ptr, ptr @__TVMBackendAllocWorkspace
  %f = call ptr %slot(i32 1, i32 0, i64 %n, i32 2, i32 32)
  %g = call ptr @ijl_box_uint64(i64 %n)
  switch i64 %n, label %fine [
    i64 0, label %prepare
  ]
prepare:
  %h = call ptr @ijl_box_int64(i64 %n)
  br label %fail
fail:
  call void @ijl_throw(ptr %h)
  unreachable
fine:
  call void asm sideeffect "nop", ""()
  ret ptr %c
}
"""
ELSEWHERE = """
define ptr @elsewhere(i64 %n) {
  %a = call ptr @around(i64 %n)
  ret ptr %a
}
define ptr @around(i64 %n) {
  %a = call ptr @elsewhere(i64 %n)
  %b = call ptr @mallocx(i64 %n, i32 0)
  ret ptr %b
}
"""


def classes(document):
    return [item["class"] for item in document["functions"][0]["instructions"]]


def test_classes_across_functions_and_files(analyzed):
    (analyzed.folder / "a.ll").write_text(OPAQUE)
    (analyzed.folder / "b.ll").write_text(ELSEWHERE)
    assert classes(analyzed.json("ir", "a.ll"))[2] == "unknown"
    document = analyzed.json("ir", "a.ll", "odd name", "--ir", "b.ll")
    assert classes(document) == ["stack"] * 2 + ["may-allocate", "unknown"] + ["heap"] * 4
    items = document["functions"][0]["instructions"]
    assert [item["size"] for item in items[:2]] == [64, 9]
    assert items[2]["explanation"] == "elsewhere can reach mallocx"
    assert [(item["explanation"], item["only_throwing"]) for item in items[-2:]] == [
        ("boxes a UInt64", False),
        ("boxes an Int64", True),
    ]
    assert "Near matches: around" in analyzed.cli("ir", "b.ll", "arond", status=2).stderr


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.lstrip().encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "colour": lambda text: text.replace("call", "\033[96m\033[1mcall\033[22m\033[39m").encode(),
    "prompt": lambda text: f"julia> @code_llvm f(1)\n{text}\njulia> ".encode(),
    "web": lambda text: ("```llvm" + text + "```").replace("\n", "\n\xa0\xa0").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_pasted_forms_read_the_same(analyzed, form):
    (analyzed.folder / "pasted").write_bytes(FORMS[form](OPAQUE))
    expected = json.loads(analyzed.cli("ir", "-", "--json", input=OPAQUE).stdout)
    assert analyzed.json("ir", "pasted") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "bad.ll:1: there is no LLVM IR here"),
        (
            "CodeInfo(\n1 - %1 = Base.mul_int(2, x)::Int64\n) => Int64",
            "not a statement as @code_typed prints it",
        ),
        ("\ndefine void @f() {\n  ret void\n", "bad.ll:2: this function has no closing }"),
        ("define void {\n}", "bad.ll:1: this define has no"),
        ("define void @f() {\n  ret void\n  what is this\n}", "bad.ll:3: this is not an LLVM"),
        ("define void @f() {\n  call void @g\n}", "bad.ll:2: this call has no callee"),
        ("; ModuleID = 'a'\n!99999999999 = !{}", "bad.ll:2: this metadata number is too large"),
        ("\n\n\0", "bad.ll:3: a NUL byte"),
    ],
)
def test_malformed_ir(analyzed, text, message):
    (analyzed.folder / "bad.ll").write_text(text)
    assert message in analyzed.cli("ir", "bad.ll", status=2).stderr


def test_huge_and_endless_ir(analyzed):
    with (analyzed.folder / "huge.ll").open("w") as file:
        file.truncate(3 << 30)
    assert "huge.ll:1: the file is larger" in analyzed.cli("ir", "huge.ll", status=2).stderr
    chain = "".join(f"define void @f{i}() {{\n call void @f{i + 1}()\n}}\n" for i in range(50000))
    (analyzed.folder / "deep.ll").write_text(
        f"%t = type {{ %t, %t }}\n!1 = !DILocation(line: 1, scope: !1, inlinedAt: !1)\n{chain}"
        f"define void @f50000() {{\n %a = alloca %t\n %b = alloca {'[2 x ' * 99999}\n"
        " call ptr @malloc(i64 1), !dbg !1\n}"
    )
    assert classes(analyzed.json("ir", "deep.ll", "f0")) == ["may-allocate"]
    assert classes(analyzed.json("ir", "deep.ll", "f50000")) == ["stack", "stack", "heap"]
