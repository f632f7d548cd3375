/* The boundary between the one training loop and the devices. */
#pragma once

#include "data/rows.h"
#include "math/batch.h"
#include "math/schedule.h"
#include "mbopt.h"

/* What is fitted. Feature j counts as (x[j] - shift[j]) * scale[j]. */
typedef struct {
    mbopt_rows rows;
    const float *shift, *scale;
    const float *targets;
    int outputs;
    bool intercept;
    mbopt_loss loss;
    float delta;
} mbopt_problem;

/* How it is fitted: with the problem, this fixes every step. */
typedef struct {
    mbopt_sampler sampler;
    mbopt_timetable timetable;
    mbopt_rule rule;
} mbopt_method;

/* Host arrays of [outputs][features + 1], with the intercept last. */
typedef struct {
    float *weights, *velocity, *squares;
} mbopt_state;

/* Each back end's session begins with this. */
typedef struct {
    const char *engine;
    char detail[320];
    int64_t chunk_steps; /* the most that one call to run() takes: about MBOPT_CHUNK_SECONDS */
} mbopt_session;

/* Short enough for a progress bar, Ctrl-C and a display's watchdog. */
#define MBOPT_CHUNK_SECONDS 0.05

/* Every call returns once the device has finished. */
typedef struct {
    const char *device;

    /* Starts from zero weights. `problem` and `method` must outlive the session. */
    mbopt_status (*open)(const mbopt_problem *problem, const mbopt_method *method,
                         const mbopt_options *options, mbopt_session **session);
    /* Takes `count` steps from step `first`, and says whether every weight is still finite. */
    mbopt_status (*run)(mbopt_session *session, int64_t first, int64_t count, bool *finite);
    /* The mean loss over all the rows, at the current weights. */
    mbopt_status (*mean_loss)(mbopt_session *session, double *loss);
    /* Copies out those arrays of `state` that are not NULL. */
    mbopt_status (*fetch)(mbopt_session *session, const mbopt_state *state);
    void (*close)(mbopt_session *session);
} mbopt_backend;

/* What the CUDA module exports, under the name MBOPT_CUDA_SYMBOL. */
typedef struct {
    int version; /* MBOPT_CUDA_INTERFACE; raise that when anything in this header changes */
    /* Comes first, and tells the module where its error messages go. */
    void (*attach)(void (*set_error)(const char *format, ...));
    mbopt_status (*device_count)(int *count);
    mbopt_status (*describe)(int index, mbopt_device_info *info);
    mbopt_backend backend;
} mbopt_cuda_module;

#define MBOPT_CUDA_SYMBOL "mbopt_cuda"
#define MBOPT_CUDA_INTERFACE 1
