#include "record/lanes.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/prctl.h>

#include "base/after_fork.h"
#include "record/call.h"
#include "record/own_signal.h"
#include "record/pause.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/file.h"

/* How many lanes a new thread looks at before it makes its own. */
enum { CANDIDATES = 16 };

_Thread_local struct thread self = {.callee = &callee_unseen, .epoch = EPOCH_EXPIRED};

static struct lane *lanes, *next_candidate;

static void begin_segment(struct lane *lane) {
    lane->at = lane->ring.shared->bytes;
    lane->limit = lane->at + lane->ring.capacity - LANE_EVENT_MAX;
    lane->address = 0;
    memset(lane->contexts, 0, sizeof lane->contexts);
}

static void put_contexts(struct lane *lane, const uint32_t ids[CONTEXT_KINDS]) {
    static const uint8_t tags[] = {[CONTEXT_REGION] = TAG_REGION, [CONTEXT_JOB] = TAG_JOB};
    for (int kind = 0; kind < CONTEXT_KINDS; kind++) {
        if (lane->contexts[kind] == ids[kind])
            continue;
        *lane->at = tags[kind];
        lane->at = put_varint(lane->at + 1, ids[kind]);
        lane->contexts[kind] = ids[kind];
    }
}

void lanes_settle_all(void) {
    uint64_t mask = lock_enter(&tracer.lanes_lock);
    for (struct lane *lane = lanes; lane && tracer_state() == TRACER_ON; lane = lane->next)
        late_type_settle(&lane->late, false);
    lock_leave(&tracer.lanes_lock, mask);
}

/* Declares this lane the only one that is logging, since the other threads may have gone idle. One
 * that has not withdraws the claim at its next event. This lane's next event takes a new stamp,
 * which is later than the stamps of all events that did not see the claim. */
static void claim_solitude(struct lane *lane) {
    lane->tick = 0;
    __atomic_store_n(&tracer.lone_lane, lane, __ATOMIC_SEQ_CST);
}

SLOW bool lane_make_room(struct lane *lane) {
    if (lane->late.type_of) {
        uint64_t mask = lock_enter(&tracer.lanes_lock);
        late_type_settle(&lane->late, true);
        lock_leave(&tracer.lanes_lock, mask);
    }
    claim_solitude(lane);
    clock_attend();
    if (!ring_make_room(&lane->ring, lane->stamp))
        return false;
    uint32_t ids[CONTEXT_KINDS];
    memcpy(ids, lane->contexts, sizeof ids);
    begin_segment(lane);
    put_contexts(lane, ids);
    return true;
}

bool lane_refresh(struct lane *lane) {
    uint32_t epoch = LOAD(tracer.epoch);
    if (lane->epoch != epoch)
        walker_forget(&lane->walker);
    lane->epoch = epoch;
    return lane_update_contexts(lane);
}

bool lane_update_contexts(struct lane *lane) {
    uint32_t ids[CONTEXT_KINDS];
    for (int kind = 0; kind < CONTEXT_KINDS; kind++)
        ids[kind] = context_id(self.contexts[kind]);
    if (memcmp(ids, lane->contexts, sizeof ids) == 0)
        return true;
    if (lane->at >= lane->limit && !lane_make_room(lane))
        return false;
    put_contexts(lane, ids);
    return true;
}

static bool flush(struct lane *lane, uint64_t next_stamp) {
    late_type_settle(&lane->late, true);
    if (!ring_flush(&lane->ring, lane->stamp))
        return false;
    lane->stamp = lane->ring.shared->first_stamp = next_stamp;
    begin_segment(lane);
    return true;
}

static bool owner_is_gone(const struct lane *lane) {
    return SYS(SYS_tgkill, file_header->pid, lane->tid, 0) == -ESRCH;
}

static struct lane *find_orphan(void) {
    const struct lane *first = NULL;
    for (int i = 0; i < CANDIDATES && lanes; i++) {
        struct lane *lane = next_candidate ? next_candidate : lanes;
        if (lane == first)
            break;
        first = first ? first : lane;
        if (owner_is_gone(lane))
            return next_candidate = lane; /* short threads tend to come one after another */
        next_candidate = lane->next;
    }
    return NULL;
}

static struct lane *make_lane(void) {
    struct lane *lane = pages_map(sizeof *lane);
    if (!lane) {
        tracer_stop(ENOMEM);
        return NULL;
    }
    if (!ring_init(&lane->ring, CHUNK_EVENTS))
        return NULL;
    lane->next = lanes;
    STORE(lanes, lane);
    return lane;
}

static void announce_thread(void) {
    char name[16] = "";
    SYS(SYS_prctl, PR_GET_NAME, name);
    if (!self.has_name)
        CATALOG_ADD(RECORD_THREAD, NUMBER(self.id), NUMBER(sys_tid()), TEXT(name));
}

static void drop_lanes(void) {
    self.lanes[0] = self.lanes[1] = NULL;
    self.lanes_in_use = 0;
    thread_expire();
}

/* A signal handler that left by longjmp may have left the thread's lanes in the middle of an event.
 * Only what was committed to their rings is sound, so the lanes start anew. */
static void recover_lanes(void) {
    if (lock_is_mine(&tracer.catalog_lock))
        lock_release(&tracer.catalog_lock);
    STORE(tracer.handlers_allocate, true);
    uint64_t mask = lock_enter(&tracer.lanes_lock);
    for (uint32_t i = 0; i < self.lanes_in_use && self.lanes[i]; i++) {
        self.lanes[i]->epoch = 0;
        flush(self.lanes[i], clock_stamp());
    }
    self.lanes_in_use = 0;
    lock_leave(&tracer.lanes_lock, mask);
}

static void meet_thread(void) {
    if (self.generation != tracer.generation) {
        drop_lanes();
        self.id = self.has_name = 0;
        self.generation = tracer.generation;
    }
    if (!self.id) {
        self.id = file_next_id(ID_THREAD);
        announce_thread();
        /* libc makes some threads without the hook on pthread_create. */
        if (sys_tid() != file_header->pid && sys_pid() == file_header->pid)
            own_signal_keep_once();
    }
}

void thread_name_this(const char *name) {
    if (!tracer_start())
        return;
    meet_thread();
    self.has_name = true;
    CATALOG_ADD(RECORD_THREAD, NUMBER(self.id), NUMBER(sys_tid()), TEXT(name));
}

struct lane *lane_acquire(void) {
    meet_thread();
    uint64_t mask = lock_enter(&tracer.lanes_lock);
    struct lane *lane = find_orphan();
    if (!lane)
        lane = make_lane();
    if (lane && flush(lane, clock_stamp())) {
        if (lane->timer)
            SYS(SYS_timer_delete, lane->timer - 1);
        lane->timer = 0;
        lane->walker.interrupted = NULL;
        lane->tid = sys_tid();
        lane->owner = pthread_self();
        lane->epoch = 0;
        lane->thread = lane->ring.shared->thread = self.id;
    } else {
        lane = NULL;
    }
    lock_leave(&tracer.lanes_lock, mask);
    return lane;
}

void lanes_hold(bool is_on) {
    STORE(tracer.holds_events, is_on);
    if (is_on)
        tracer_new_epoch();
    else
        SYS(SYS_futex, &tracer.holds_events, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void wait_while_held(void) {
    enum { LONGEST_NS = 100 * 1000 * 1000 };
    if (self.lanes_in_use || self.callee)
        return;
    if (self.events_of_resize)
        self.events_of_resize--;
    else
        SYS(SYS_futex, &tracer.holds_events, FUTEX_WAIT_PRIVATE, 1,
            &(struct timespec){.tv_nsec = LONGEST_NS});
}

__attribute__((noinline)) struct lane *lane_take_slowly(uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    if (LOAD(tracer.holds_events))
        wait_while_held();
    /* An image's first event got here before it was known whether to skip it. A forked child's was
     * picked by the settings that it inherited. */
    bool is_first_event = tracer_state() == TRACER_UNSTARTED;
    if (!tracer_start() || (is_first_event && tracer.generation == 1 && allocations_thinned()))
        return NULL;
    meet_thread();
    if (self.lanes_in_use && walk_to_hook((struct frame){pc, sp, fp}) == NOT_ENCLOSED)
        recover_lanes();
    uint32_t index = self.lanes_in_use;
    if (index == LANES_PER_THREAD) {
        ADD(file_header->lost_events, 1);
        return NULL;
    }
    self.lanes_in_use = index + 1;
    SIGNAL_FENCE();
    if (!self.lanes[index] && (self.lanes[index] = lane_acquire()))
        claim_solitude(self.lanes[index]);
    struct lane *lane = self.lanes[index];
    if (!lane || !lane_refresh(lane) || tracer_state() != TRACER_ON) {
        lane_release();
        return NULL;
    }
    if (index == 0 && !LOAD(tracer.holds_events))
        self.epoch = lane->epoch;
    return lane;
}

void lanes_flush_idle(void) {
    if (self.id && self.generation == tracer.generation)
        announce_thread();
    lanes_settle_all();
    uint64_t mask = lock_enter(&tracer.lanes_lock);
    for (struct lane *lane = lanes; lane; lane = lane->next)
        if (lane->tid == sys_tid() ? !self.lanes_in_use : owner_is_gone(lane))
            flush(lane, lane->stamp);
    lock_leave(&tracer.lanes_lock, mask);
}

void thread_rename(pthread_t thread, const char *name) {
    if (tracer_state() != TRACER_ON)
        return;
    uint32_t id = 0, tid = 0;
    uint64_t mask = lock_enter(&tracer.lanes_lock);
    for (const struct lane *lane = lanes; lane && !id; lane = lane->next) {
        if (lane->owner == thread && !owner_is_gone(lane)) {
            id = lane->thread;
            tid = lane->tid;
        }
    }
    lock_leave(&tracer.lanes_lock, mask);
    if (id)
        CATALOG_ADD(RECORD_THREAD, NUMBER(id), NUMBER(tid), TEXT(name));
}

AFTER_FORK(drop_parents_lanes) {
    while (lanes) {
        struct lane *lane = lanes;
        lanes = lane->next;
        ring_deinit(&lane->ring);
        pages_unmap(lane, sizeof *lane);
    }
    next_candidate = NULL;
    drop_lanes();
}
