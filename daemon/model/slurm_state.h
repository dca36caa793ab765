/* slurm_state.h - Slurm's job states, and the events that jobherald raises. */
#pragma once

#include "common/error.h"
#include "common/span.h"

/* The numbers are stored: add new kinds at the end. */
enum event_kind {
    EVENT_FAILED,
    EVENT_CANCELLED,
    EVENT_TIMEOUT,
    EVENT_OUT_OF_MEMORY,
    EVENT_NODE_FAIL,
    EVENT_PREEMPTED,
    EVENT_BOOT_FAIL,
    EVENT_DEADLINE,
    EVENT_STARTED,
    EVENT_COMPLETED,
    EVENT_REQUEUED,
    EVENT_MEMORY_HIGH,
    EVENT_TIME_HIGH,
    EVENT_STUCK,
    EVENT_VANISHED,
    EVENT_NODE_SUSPECT,
    EVENT_WATCH_STALE,
    EVENT_WATCH_UNREADABLE,
    EVENT_DESTINATION_BLOCKED,
    EVENT_RECOVERED,
    EVENT_REPORT, /* sent to the destination that asks for it, never routed */
    EVENT_TEST,   /* from `jobherald test`, never stored */
    EVENT_KIND_COUNT,
};

/* A set of kinds is an int64_t with one bit each. */
#define EVENT_BIT(kind) (INT64_C(1) << (kind))
#define EVENT_RANGE(first, last) (EVENT_BIT((last) + 1) - EVENT_BIT(first))
#define EVENTS_FAILURES EVENT_RANGE(EVENT_FAILED, EVENT_DEADLINE)
#define EVENTS_PROGRESS EVENT_RANGE(EVENT_STARTED, EVENT_COMPLETED)
#define EVENTS_WARNINGS EVENT_RANGE(EVENT_REQUEUED, EVENT_NODE_SUSPECT)
#define EVENTS_HEALTH EVENT_RANGE(EVENT_WATCH_STALE, EVENT_RECOVERED)
#define EVENTS_ALL EVENT_RANGE(EVENT_FAILED, EVENT_RECOVERED)
#define EVENTS_ENDS (EVENTS_FAILURES | EVENT_BIT(EVENT_COMPLETED))

enum tone {
    TONE_GOOD,
    TONE_NEUTRAL,
    TONE_WARNING,
    TONE_BAD,
};

bool event_kind_in(enum event_kind kind, int64_t set);
const char *event_kind_name(enum event_kind kind);    /* "out_of_memory" */
const char *event_kind_heading(enum event_kind kind); /* "OUT OF MEMORY" */
enum tone event_kind_tone(enum event_kind kind);

/* A comma-separated list of events and groups, in any case. */
int event_set_parse(const char *list, int64_t *set, struct error *err);

enum state_class {
    STATE_WAITING,
    STATE_RUNNING,
    STATE_SUSPENDED,
    STATE_ENDED,
    STATE_HELD_FLAG, /* a flag that a requeued job rests in: its new run's identity is settled */
    STATE_FLAG,      /* a passing flag such as COMPLETING: it hides the outcome and the run */
    STATE_UNKNOWN,   /* treated like a flag */
};

struct slurm_state {
    const char *name; /* as Slurm spells it */
    enum state_class class;
    enum event_kind end; /* for STATE_ENDED */
};

/* Never NULL: a name that is NULL or new to us gives a row of class STATE_UNKNOWN. */
const struct slurm_state *slurm_state_find(const char *name);
