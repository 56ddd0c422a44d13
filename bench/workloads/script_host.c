/* Runs a script that exercises most of Duktape, whose source Debian's duktape-dev ships. */
#include <duktape.h>

static const char script[] =
    "function Point(x, y) { this.x = x; this.y = y; }"
    "function tree(depth) { return depth ? [tree(depth - 1), tree(depth - 1)] : {}; }"
    "var total = 0;"
    "for (var turn = 0; turn < 20; turn++) {"
    "  var records = [];"
    "  for (var i = 0; i < 300; i++)"
    "    records.push({id: i, name: 'item ' + i, at: new Point(i, turn), tags: [i % 7, 'x']});"
    "  var copy = JSON.parse(JSON.stringify(records));"
    "  copy.sort(function (a, b) { return a.name < b.name ? -1 : 1; });"
    "  var text = copy.map(function (r) { return r.name.toUpperCase(); }).join(' ');"
    "  total += text.replace(/(\\d+)/g, '<$1>').split(' ').length + tree(7).length;"
    "  try { null.field; } catch (problem) { total += String(problem).length; }"
    "  total += eval('(function (n) { return [n, n]; })')(turn).length;"
    "}"
    "total";

int main(void) {
    duk_context *context = duk_create_heap_default();
    int failed = duk_peval_string(context, script);
    duk_destroy_heap(context);
    return failed;
}
