/* tioco's line protocol for C and C++ on POSIX, on the wall clock or in virtual time.
 *
 *     static struct tioco t;
 *     tioco_open(&t, argc, argv);
 *     while (tioco_receive(&t, TIOCO_NEVER) == TIOCO_INPUT)
 *         if (tioco_is(&t, "ping", 1)) tioco_emit(&t, "pong %s", t.args[0]);
 *     tioco_close(&t);
 *
 * Copy this file beside your program. With -std=c99, define _POSIX_C_SOURCE as 200809L.
 * It allocates nothing; past a limit below, it says so and exits with status 2.
 * License: MIT OR Apache-2.0.
 */
#ifndef TIOCO_H
#define TIOCO_H

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

/* The bytes in one input, and in the outputs of one instant. */
#ifndef TIOCO_BUFFER
#define TIOCO_BUFFER 65536
#endif
#ifndef TIOCO_MAX_ARGS
#define TIOCO_MAX_ARGS 32
#endif

/* Times are nanoseconds since tioco_open. */
#define TIOCO_US INT64_C(1000)
#define TIOCO_MS INT64_C(1000000)
#define TIOCO_S INT64_C(1000000000)
#define TIOCO_NEVER INT64_MAX

enum tioco_event { TIOCO_END, TIOCO_INPUT, TIOCO_TIMEOUT };

struct tioco {
    /* The last input, until the next tioco_receive. Values are as on the line, quotes included. */
    const char *name;
    const char *args[TIOCO_MAX_ARGS];
    int arg_count;

    /* The rest is private. */
    bool is_virtual, is_waiting;
    int64_t origin, now, wait_start, wait_end;
    size_t in_start, in_end, out_length;
    char in[TIOCO_BUFFER], out[TIOCO_BUFFER];
};

static inline void tioco_die_(const char *why) {
    fprintf(stderr, "tioco.h: %s\n", why);
    exit(2);
}

static inline int64_t tioco_now(const struct tioco *t) {
    struct timespec wall;
    if (t->is_virtual) return t->now;
    clock_gettime(CLOCK_MONOTONIC, &wall);
    return wall.tv_sec * TIOCO_S + wall.tv_nsec - t->origin;
}

/* Time is virtual if the command line has --virtual. */
static inline void tioco_open(struct tioco *t, int argc, char **argv) {
    memset(t, 0, sizeof *t);
    t->origin = tioco_now(t);
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--virtual") == 0) t->is_virtual = true;
}

/* Whether the last input has this name and this many values. */
static inline bool tioco_is(const struct tioco *t, const char *name, int arg_count) {
    return t->name && strcmp(t->name, name) == 0 && t->arg_count == arg_count;
}

/* Sends an output, formatted as by printf, without a line break. */
#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
static inline void tioco_emit(struct tioco *t, const char *format, ...) {
    size_t room = sizeof t->out - t->out_length;
    va_list values;
    va_start(values, format);
    int length = vsnprintf(t->out + t->out_length, room, format, values);
    va_end(values);
    if (length < 0 || (size_t)length >= room) tioco_die_("the outputs exceed TIOCO_BUFFER");
    if (t->is_virtual) {
        t->out_length += (size_t)length + 1;
    } else {
        puts(t->out);
        fflush(stdout);
    }
}

/* Gives TIOCO_INPUT with the next line. */
static inline enum tioco_event tioco_read_(struct tioco *t, int64_t deadline, char **line) {
    for (;;) {
        int64_t left = deadline == TIOCO_NEVER ? 3600 * TIOCO_S : deadline - tioco_now(t);
        if (left <= 0) return TIOCO_TIMEOUT;
        *line = t->in + t->in_start;
        char *end = (char *)memchr(*line, '\n', t->in_end - t->in_start);
        if (end) {
            *end = '\0';
            t->in_start = (size_t)(end + 1 - t->in);
            return TIOCO_INPUT;
        }
        t->in_end -= t->in_start;
        t->in_start = 0;
        memmove(t->in, *line, t->in_end);
        if (t->in_end == sizeof t->in) tioco_die_("an input exceeds TIOCO_BUFFER");

        struct timespec pause = {(time_t)(left / TIOCO_S), (long)(left % TIOCO_S)};
        fd_set input;
        FD_ZERO(&input);
        FD_SET(STDIN_FILENO, &input);
        int ready = pselect(STDIN_FILENO + 1, &input, NULL, NULL, &pause, NULL);
        if (ready == 0 || (ready < 0 && errno == EINTR)) continue;
        ssize_t count = read(STDIN_FILENO, t->in + t->in_end, sizeof t->in - t->in_end);
        if (count > 0)
            t->in_end += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return TIOCO_END;
    }
}

/* Splits at spaces outside JSON strings and brackets. False for a blank line. */
static inline bool tioco_split_(struct tioco *t, char *at) {
    t->name = NULL;
    t->arg_count = 0;
    while (*(at += strspn(at, " \t\r"))) {
        if (t->arg_count == TIOCO_MAX_ARGS) tioco_die_("an input exceeds TIOCO_MAX_ARGS");
        *(t->name ? &t->args[t->arg_count++] : &t->name) = at;
        bool quoted = false;
        for (int depth = 0; *at && (quoted || depth > 0 || !strchr(" \t\r", *at)); at++) {
            if (quoted && *at == '\\' && at[1])
                at++;
            else if (*at == '"')
                quoted = !quoted;
            else if (!quoted)
                depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        }
        if (*at) *at++ = '\0';
    }
    return t->name != NULL;
}

/* Ends the tester's wait with the oldest output, or else at its end. */
static inline void tioco_answer_(struct tioco *t) {
    if (t->out_length > 0) {
        size_t length = strlen(t->out) + 1;
        printf("@at %" PRId64 " %s\n", t->now - t->wait_start, t->out);
        t->out_length -= length;
        memmove(t->out, t->out + length, t->out_length);
    } else {
        puts("@idle");
        t->now = t->wait_end;
    }
    fflush(stdout);
    t->is_waiting = false;
}

/* False if the line is no command of virtual time. */
static inline bool tioco_obey_(struct tioco *t, const char *line, int64_t deadline) {
    if (strncmp(line, "@wait ", 6) == 0) {
        t->is_waiting = true;
        t->wait_start = t->now;
        t->wait_end = t->now + strtoll(line + 6, NULL, 10);
    } else if (strncmp(line, "@next", 5) == 0) {
        if (t->out_length > 0 || deadline <= t->now)
            puts("@in 0");
        else if (deadline == TIOCO_NEVER)
            puts("@never");
        else
            printf("@in %" PRId64 "\n", deadline - t->now);
        fflush(stdout);
    } else {
        return false;
    }
    return true;
}

/* Waits for an input, the deadline (a time, or TIOCO_NEVER) or the end of the test.
 * Virtual time passes here and nowhere else. */
static inline enum tioco_event tioco_receive(struct tioco *t, int64_t deadline) {
    for (;;) {
        if (t->is_waiting && t->out_length == 0 && deadline <= t->wait_end) {
            if (deadline > t->now) t->now = deadline;
            return TIOCO_TIMEOUT;
        }
        if (t->is_waiting) tioco_answer_(t);
        char *line = NULL;
        enum tioco_event event = tioco_read_(t, t->is_virtual ? TIOCO_NEVER : deadline, &line);
        if (event != TIOCO_INPUT) return event;
        if (t->is_virtual && tioco_obey_(t, line, deadline)) continue;
        if (tioco_split_(t, line)) return TIOCO_INPUT;
    }
}

/* Hands over the outputs that the tester has not yet asked for. Call it before exiting. */
static inline void tioco_close(struct tioco *t) {
    char *line = NULL;
    while (t->out_length > 0) {
        if (t->is_waiting)
            tioco_answer_(t);
        else if (tioco_read_(t, TIOCO_NEVER, &line) == TIOCO_INPUT)
            tioco_obey_(t, line, TIOCO_NEVER);
        else
            return;
    }
}

#endif
