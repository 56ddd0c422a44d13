#include "views/summary.h"

#include "profile/gaps.h"
#include "views/text.h"

static void print_headline(const struct profile *profile) {
    enum { LONGEST_COMMAND = 48 };
    const struct process *first = profile->processes->pdata[0];
    g_autofree char *command =
        text_abbreviate(first->command ? first->command : first->trace, LONGEST_COMMAND);
    guint others = profile->processes->len - 1;
    print(BOLD, "%s", command);
    if (others)
        print(PLAIN, " and %s more process%s", format_count(others).text, others == 1 ? "" : "es");
    if (profile->has_cpu_samples)
        print(BOLD, "    %s of CPU time", format_time(profile->totals.nanoseconds).text);
    else if (profile->is_blind && !profile->totals.allocations)
        print(BOLD, "    not traced");
    else if (profile->totals.is_estimate)
        print(BOLD, "    about %s allocations    %s    %s",
              format_amount(profile->totals.allocations).text,
              format_size(profile->totals.bytes).text, format_error(&profile->totals).text);
    else
        print(BOLD, "    %s allocation%s    %s", format_amount(profile->totals.allocations).text,
              plural_amount(profile->totals.allocations), format_size(profile->totals.bytes).text);
    newline();
}

void summary_print_tracer_time(const struct profile *profile) {
    print(DIM, "the tracer: %s more%s", format_time(profile->tracer_ns).text,
          profile->only_cpu_samples ? "" : " (--cpu-only distorts less)");
    newline();
}

static void print_collections(const struct profile *profile) {
    struct collector_work work = profile_collector_work(profile);
    print(PLAIN, "deaths are known only at collections: ");
    if (work.collections)
        print(PLAIN, "%s ran, pausing %s; %s made since the last",
              format_count(work.collections).text, format_time((double)work.pause_ns).text,
              format_size(profile->totals.uncollected_bytes).text);
    else
        print(PLAIN, "none ran, so %s may be live or dead",
              format_size(profile->totals.uncollected_bytes).text);
    newline();
}

static void print_lost(const struct profile *profile) {
    const struct counts *totals = &profile->totals;
    print(totals->lost_blocks ? WARNING : PLAIN, "lost %s", format_size(totals->lost_bytes).text);
    if (totals->lost_blocks)
        print(PLAIN, " in %s block%s", format_amount(totals->lost_blocks).text,
              plural_amount(totals->lost_blocks));
    if (totals->indirectly_lost_bytes)
        print(PLAIN, " (%s indirectly)", format_size(totals->indirectly_lost_bytes).text);
    print(PLAIN, "    possibly lost %s", format_size(totals->possibly_lost_bytes).text);
    if (!totals->frees_unknown && !profile->has_unjudged_blocks)
        print(PLAIN, "    reachable %s",
              format_size(totals->leaked_bytes - totals->lost_bytes - totals->possibly_lost_bytes)
                  .text);
    if (totals->lost_bytes && profile->metric != METRIC_LOST)
        print(DIM, " (--metric lost)");
    newline();
}

static void print_memory(const struct profile *profile) {
    const struct counts *totals = &profile->totals;
    const struct memory *memory = &profile->memory;
    /* Processes peak at different moments. */
    const char *bound = profile->processes->len > 1 ? "at most " : "";
    double peak = profile_peak(profile);
    if (totals->frees_unknown)
        print(PLAIN, "peak and leaks not known: a garbage collector frees these blocks unseen");
    else
        print(PLAIN, "peak %s%s    leaked %s    temporary %s", bound, format_size(peak).text,
              format_size(totals->leaked_bytes).text,
              totals->is_estimate ? "not known" : format_amount(totals->temporary).text);
    if (profile->live_before_bytes)
        print(PLAIN, "    live before the window %s",
              format_bytes(profile->live_before_bytes).text);
    newline();
    if (totals->is_collected && !totals->frees_unknown)
        print_collections(profile);
    if (totals->has_snapshot)
        print_lost(profile);
    print(PLAIN, "peak resident %s%s anonymous, %s from files", bound,
          format_bytes(memory->peak_anonymous).text, format_bytes(memory->peak_file).text);
    newline();
    if (memory->jemalloc.resident) {
        print(
            PLAIN,
            "jemalloc: %s lost to size classes in live blocks; at exit %s allocated, %s active, %s "
            "resident",
            format_size(totals->live_rounding_bytes).text,
            format_bytes(memory->jemalloc.allocated).text,
            format_bytes(memory->jemalloc.active).text,
            format_bytes(memory->jemalloc.resident).text);
        newline();
    }
}

static void print_folded(const struct profile *profile, bool names_options) {
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        const struct counts *counts = &profile->folded[phase];
        if (!counts_any(counts))
            continue;
        if (counts->allocations)
            print(DIM, "%s: %s more allocation%s, %s", phase_title(phase),
                  format_amount(counts->allocations).text, plural_amount(counts->allocations),
                  format_size(counts->bytes).text);
        else
            print(DIM, "%s: %s more", phase_title(phase), format_time(counts->nanoseconds).text);
        if (names_options && counts->peak_bytes > profile_peak(profile) / 10 &&
            !profile->totals.frees_unknown && !counts->frees_unknown)
            print(DIM, ", %s of the peak", format_size(counts->peak_bytes).text);
        if (names_options)
            print(DIM, " (--phase %s)", phase_name(phase));
        newline();
    }
}

static void print_other_heaps(const struct profile *profile, bool names_options) {
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(profile->other_heaps), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next)
        print(DIM, "%s%s in %s", name == names ? "other heaps: " : ", ",
              format_count(GPOINTER_TO_SIZE(g_hash_table_lookup(profile->other_heaps, name->data)))
                  .text,
              (const char *)name->data);
    if (names) {
        print(DIM, "%s", names_options ? " (--heap all)" : "");
        newline();
    }
}

static void print_other_programs(const struct profile *profile) {
    for (guint i = 0; i < profile->other_programs->len; i++) {
        const struct other_program *other =
            &g_array_index(profile->other_programs, struct other_program, i);
        g_autofree char *trace = text_for_shell(other->trace), *name = text_for_shell(other->name);
        print(DIM, "%s: %s more process%s, ", other->name, format_count(other->processes).text,
              other->processes == 1 ? "" : "es");
        if (profile->has_cpu_samples)
            print(DIM, "%s", format_time(other->counts.nanoseconds).text);
        else
            print(DIM, "%s allocation%s, %s", format_amount(other->counts.allocations).text,
                  plural_amount(other->counts.allocations), format_size(other->counts.bytes).text);
        if (i == 0)
            print(DIM, " (alloctrace report %s --children --program %s)", trace, name);
        else
            print(DIM, " (--program %s)", name);
        newline();
    }
}

/* Several processes may have a gap with the same text, and the notes hold each text once. */
static void print_some_notes(const struct profile *profile, bool are_gaps) {
    enum { MOST = 8 };
    guint count = 0;
    for (guint i = 0; i < profile->notes->len; i++) {
        const char *note = profile->notes->pdata[i];
        if (note_is_gap(profile, note) != are_gaps || count++ >= MOST)
            continue;
        print(WARNING, "%s%s", are_gaps ? GAP_LABEL : "", note);
        newline();
    }
    if (count > MOST) {
        print(WARNING, "… and %u more %s, which --json lists.", count - MOST,
              are_gaps ? "gaps" : "notes");
        newline();
    }
}

static void print_notes(const struct profile *profile) {
    print_some_notes(profile, true);
    print_some_notes(profile, false);
    if (profile->stacks_verified) {
        print(profile->stacks_different ? WARNING : PLAIN,
              "%s stacks were checked against libunwind, and %s differ.",
              format_count(profile->stacks_verified).text,
              format_count(profile->stacks_different).text);
        newline();
    }
}

void summary_print_caveats(const struct profile *profile) {
    print_folded(profile, true);
    print_notes(profile);
}

void summary_print_total(const struct profile *profile, const struct counts *total) {
    if (total->allocations)
        print(PLAIN, "    %s allocation%s    %s", format_amount(total->allocations).text,
              plural_amount(total->allocations), format_size(total->bytes).text);
    else if (total->nanoseconds)
        print(PLAIN, "    %s", format_time(total->nanoseconds).text);
    else
        print(PLAIN, profile->has_cpu_samples ? " has no samples." : " allocated nothing.");
    newline();
}

void summary_print(const struct profile *profile) {
    print_headline(profile);
    if (!profile->has_cpu_samples && !(profile->is_blind && !profile->totals.allocations))
        print_memory(profile);
    print_folded(profile, true);
    if (profile->has_cpu_samples)
        summary_print_tracer_time(profile);
    else
        print_other_heaps(profile, true);
    print_other_programs(profile);
    print_notes(profile);
    newline();
}

void summary_print_inline(const struct profile *profile) {
    print(BOLD, "%s allocation%s    %s", format_amount(profile->totals.allocations).text,
          plural_amount(profile->totals.allocations), format_size(profile->totals.bytes).text);
    newline();
    if (profile->totals.is_collected && metrics[profile->metric].needs_frees)
        print_collections(profile);
    print_folded(profile, false);
    print_other_heaps(profile, false);
    print_notes(profile);
}
