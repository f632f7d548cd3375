/* mbopt: trains linear models with mini-batch gradient methods, on CUDA or on the CPU.
 *
 * Data and options go into mbopt_train(), and a model comes out. The library never prints or
 * exits: a call that fails returns a status, and mbopt_last_error() says why. */
#ifndef MBOPT_H
#define MBOPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MBOPT_API __attribute__((visibility("default")))

typedef struct mbopt_data mbopt_data;
typedef struct mbopt_model mbopt_model;
typedef struct mbopt_ranks mbopt_ranks;

/* ---- Status ---- */

typedef enum mbopt_status {
    MBOPT_OK,
    MBOPT_ERR_USAGE,   /* a bad argument or option */
    MBOPT_ERR_DATA,    /* malformed data or model, or data that does not suit the request */
    MBOPT_ERR_FILE,    /* a file could not be read or written */
    MBOPT_ERR_MEMORY,  /* on the host or on the device */
    MBOPT_ERR_DEVICE,  /* the device or engine is missing, or it failed */
    MBOPT_ERR_DIVERGED /* the message suggests a rate */
} mbopt_status;

/* Why this thread's latest failed call failed. Valid until its next call into the library. */
MBOPT_API const char *mbopt_last_error(void);

MBOPT_API const char *mbopt_version(void);

/* Where a caller's arrays lie. Device memory may be on any card; the pointer shows which. */
typedef enum mbopt_memory { MBOPT_MEMORY_HOST, MBOPT_MEMORY_DEVICE } mbopt_memory;

/* ---- Ranks: the processes of an MPI job ----
 * Every rank makes each call that takes them, in the same order, on the thread that may call MPI.
 * A failure on one is the result on all, with that rank's message. */

/* `communicator` points to an MPI_Comm, of which the library makes its own copy. NULL stands for
 * MPI_COMM_WORLD, and starts MPI if nothing has. On failure *ranks is NULL. */
MBOPT_API mbopt_status mbopt_ranks_join(const void *communicator, mbopt_ranks **ranks);

/* Before MPI_Finalize(), which this calls itself if joining started MPI. */
MBOPT_API void mbopt_ranks_leave(mbopt_ranks *ranks);

/* Here and below, NULL is a job of one. */
MBOPT_API int mbopt_ranks_self(const mbopt_ranks *ranks);
MBOPT_API int mbopt_ranks_count(const mbopt_ranks *ranks);

/* Gives every rank the first failure among their statuses, and its message. Pass it the result of
 * any call that can fail on one rank alone, such as reading. */
MBOPT_API mbopt_status mbopt_ranks_agree(mbopt_ranks *ranks, mbopt_status status);

/* False once this rank's card has failed amid steps, or while connecting to NCCL. The others are
 * then waiting for it, and it must end the job: by MPI_Abort(), or by leaving the ranks and
 * exiting. */
MBOPT_API bool mbopt_ranks_are_in_step(const mbopt_ranks *ranks);

/* ---- Data ---- */

/* Reads a CSV, LIBSVM, .npy, IDX or converted file, plain or compressed. `labels_path` holds the
 * labels of rows that have none, and may be NULL. To predict or evaluate, pass the `model`, so that
 * features get the meaning they had in training; to train, pass NULL. On failure *data is NULL. */
MBOPT_API mbopt_status mbopt_data_read(const char *path, const char *labels_path,
                                       const mbopt_model *model, mbopt_data **data);

/* How rows are kept: every value, or only the non-zeros, as CSR. Both define the same objective. */
typedef enum mbopt_storage {
    MBOPT_STORAGE_AUTO,
    MBOPT_STORAGE_DENSE,
    MBOPT_STORAGE_SPARSE
} mbopt_storage;

/* How each value of a dense row is kept. Arithmetic is always float32. */
typedef enum mbopt_element_type {
    MBOPT_ELEMENT_AUTO, /* keeps every value: in bytes where they suit, or else as float32 */
    MBOPT_ELEMENT_FLOAT32,
    MBOPT_ELEMENT_BF16, /* rounded to 8 significant bits, ties to even */
    MBOPT_ELEMENT_UINT8 /* any value but a whole number from 0 to 255 is an error */
} mbopt_element_type;

typedef enum mbopt_header { MBOPT_HEADER_AUTO, MBOPT_HEADER_YES, MBOPT_HEADER_NO } mbopt_header;

/* Whether rows are read where they lie in the file, which must then stay unchanged while the data
 * lives: if it shrinks, the process gets SIGBUS. Auto maps those that take over half the memory. */
typedef enum mbopt_map { MBOPT_MAP_AUTO, MBOPT_MAP_YES, MBOPT_MAP_NO } mbopt_map;

/* Start from MBOPT_READ_OPTIONS_INIT. */
typedef struct mbopt_read_options {
    size_t size;
    const char *labels_path; /* this and the model: as in mbopt_data_read() */
    const mbopt_model *model;
    const mbopt_data *like;   /* for validation rows, in place of a model: the training rows */
    const char *weights_path; /* one number a row, in a file like those of labels; may be NULL */
    mbopt_storage storage;
    mbopt_element_type element;
    mbopt_map map;
    int threads;          /* the most that parse text, and later predict from it, or MBOPT_AUTO */
    const char *encoding; /* of text with no byte-order mark, as iconv names it; NULL is UTF-8 */

    /* Of the file's m rows, keeps those from m * share / shares up to the next share's first. They
     * get the whole file's features, storage and classes. The default is share 0 of 1. */
    int share, shares;

    /* For CSV, as the flags of these names. What is left 0 is worked out from the file. A column is
     * a name, or a number from 1; a list of them has commas between. */
    const char *label_column, *ignore_columns, *text_columns;
    char separator; /* ' ' stands for any run of spaces and tabs */
    char decimal;   /* '.' or ',' */
    mbopt_header header;
    int64_t skip_lines;

    /* Told what was guessed, on the calling thread. May be NULL. */
    void (*on_remark)(const char *text, void *context);
    void *context;
} mbopt_read_options;

MBOPT_API void mbopt_read_options_init(mbopt_read_options *options, size_t size);

static inline mbopt_read_options mbopt_default_read_options(void)
{
    mbopt_read_options options;
    mbopt_read_options_init(&options, sizeof options);
    return options;
}
#define MBOPT_READ_OPTIONS_INIT mbopt_default_read_options()

/* mbopt_data_read() with more choices. `options` may be NULL for the defaults. */
MBOPT_API mbopt_status mbopt_data_read_with(const char *path, const mbopt_read_options *options,
                                            mbopt_data **data);

/* `batch` lasts until it returns. Any status but MBOPT_OK ends the reading, and is its result. */
typedef mbopt_status mbopt_batch_visitor(const mbopt_data *batch, void *context);

/* Reads a file of any length in constant memory, for prediction: `visit` gets its rows in order,
 * some megabytes at a time, on the calling thread. `options` must have a model, or `like`. Labels
 * and weights are not read. A fault in the file is found only after the batches before it. */
MBOPT_API mbopt_status mbopt_data_stream(const char *path, const mbopt_read_options *options,
                                         mbopt_batch_visitor *visit, void *context);

typedef struct mbopt_convert_progress {
    int64_t rows, features;
    mbopt_storage storage;
    mbopt_element_type element;
    bool has_labels, has_weights;
    int64_t bytes; /* of the whole file */
    int64_t rows_written;
} mbopt_convert_progress;

/* Any status but MBOPT_OK ends the conversion, and is its result. */
typedef mbopt_status mbopt_convert_watcher(const mbopt_convert_progress *state, void *context);

/* Writes the rows, labels and weights that mbopt_data_read_with() would give to one file, from
 * which that call can map them. It takes constant memory, and reads the input twice; a pipe is
 * first copied to $TMPDIR. `output` appears whole or not at all. `watch` may be NULL; it is called
 * before anything is written, and after every few megabytes of rows. */
MBOPT_API mbopt_status mbopt_data_convert(const char *path, const mbopt_read_options *options,
                                          const char *output, mbopt_convert_watcher *watch,
                                          void *context);

/* Wraps rows in host memory, where row i starts at x + i * stride. `x` is neither copied nor
 * modified, and must outlive the data. `labels` is copied; it may be NULL for prediction. */
MBOPT_API mbopt_status mbopt_data_from_dense(const float *x, int64_t rows, int64_t features,
                                             int64_t stride, const float *labels,
                                             mbopt_data **data);

/* The same for rows of bytes or bf16 too. `stride` counts elements. */
MBOPT_API mbopt_status mbopt_data_from_elements(const void *x, mbopt_element_type element,
                                                int64_t rows, int64_t features, int64_t stride,
                                                const float *labels, mbopt_data **data);

/* As mbopt_data_from_dense(), for rows in device memory, which are trained on and predicted from
 * where they lie. `labels` may be in either memory. Each call that uses the data first waits for
 * the card's default stream; whatever writes `x` on a non-blocking stream must have finished by
 * then. */
MBOPT_API mbopt_status mbopt_data_from_device(const float *x, int64_t rows, int64_t features,
                                              int64_t stride, const float *labels,
                                              mbopt_data **data);

/* Takes rows in CSR form, and keeps them sparse: row i has the entries from starts[i] to
 * starts[i + 1] - 1. Columns count from 0, in any order, and repeats add up. Arrays in host memory
 * must outlive the data, unchanged: they are used where they lie if each row's columns rise and no
 * value is 0. Others, and those in device memory, get a copy on the host. `labels` is copied. */
MBOPT_API mbopt_status mbopt_data_from_csr(const int64_t *starts, const int32_t *columns,
                                           const float *values, int64_t rows, int64_t features,
                                           const float *labels, mbopt_memory memory,
                                           mbopt_data **data);

/* Gives each row a weight in training; evaluation ignores them. `weights` is copied, and NULL
 * removes any. They may be in either memory if the rows are on a card. None may be negative, nor
 * all 0. No other thread may be using `data`, which a failure leaves as it was. */
MBOPT_API mbopt_status mbopt_data_set_weights(mbopt_data *data, const float *weights,
                                              int64_t count);

MBOPT_API int64_t mbopt_data_rows(const mbopt_data *data);
MBOPT_API int64_t mbopt_data_features(const mbopt_data *data);
MBOPT_API mbopt_storage mbopt_data_storage(const mbopt_data *data);      /* dense or sparse */
MBOPT_API mbopt_element_type mbopt_data_element(const mbopt_data *data); /* never auto */
MBOPT_API void mbopt_data_free(mbopt_data *data);

/* ---- Options ---- */

typedef enum mbopt_loss {
    MBOPT_LOSS_LOGISTIC,
    MBOPT_LOSS_HINGE,
    MBOPT_LOSS_SQUARED_HINGE,
    MBOPT_LOSS_SQUARED,
    MBOPT_LOSS_HUBER
} mbopt_loss;

typedef enum mbopt_scale { MBOPT_SCALE_RANGE, MBOPT_SCALE_STANDARD, MBOPT_SCALE_NONE } mbopt_scale;

typedef enum mbopt_optimizer {
    MBOPT_OPTIMIZER_AUTO,
    MBOPT_OPTIMIZER_SGD,
    MBOPT_OPTIMIZER_MOMENTUM,
    MBOPT_OPTIMIZER_MOMENTUM_EMA,
    MBOPT_OPTIMIZER_NESTEROV,
    MBOPT_OPTIMIZER_ADAGRAD,
    MBOPT_OPTIMIZER_RMSPROP,
    MBOPT_OPTIMIZER_ADAM,
    MBOPT_OPTIMIZER_ADAMW,
    MBOPT_OPTIMIZER_SVRG
} mbopt_optimizer;

typedef enum mbopt_eps_place {
    MBOPT_EPS_AUTO,
    MBOPT_EPS_OUTSIDE, /* sqrt(r) + eps */
    MBOPT_EPS_INSIDE   /* sqrt(r + eps) */
} mbopt_eps_place;

typedef enum mbopt_schedule {
    MBOPT_SCHEDULE_AUTO,
    MBOPT_SCHEDULE_CONSTANT,
    MBOPT_SCHEDULE_INV_SQRT,
    MBOPT_SCHEDULE_LINEAR,
    MBOPT_SCHEDULE_COSINE,
    MBOPT_SCHEDULE_INV,
    MBOPT_SCHEDULE_STEP,
    MBOPT_SCHEDULE_RESTARTS,
    MBOPT_SCHEDULE_PLATEAU
} mbopt_schedule;

typedef enum mbopt_sampling {
    MBOPT_SAMPLING_SHUFFLE,
    MBOPT_SAMPLING_CYCLIC,
    MBOPT_SAMPLING_REPLACE,
    MBOPT_SAMPLING_SUBSET,
    MBOPT_SAMPLING_BLOCKS
} mbopt_sampling;

typedef enum mbopt_device { MBOPT_DEVICE_AUTO, MBOPT_DEVICE_CPU, MBOPT_DEVICE_CUDA } mbopt_device;

typedef enum mbopt_engine {
    MBOPT_ENGINE_AUTO,
    MBOPT_ENGINE_FUSED,
    MBOPT_ENGINE_CUBLAS
} mbopt_engine;

/* The threads that share a step in the fused engine. */
typedef enum mbopt_team {
    MBOPT_TEAM_AUTO,
    MBOPT_TEAM_WARP,
    MBOPT_TEAM_BLOCK,
    MBOPT_TEAM_CLUSTER,
    MBOPT_TEAM_GRID
} mbopt_team;

/* How the blocks of a cluster or grid team divide a batch. */
typedef enum mbopt_split { MBOPT_SPLIT_AUTO, MBOPT_SPLIT_ROWS, MBOPT_SPLIT_COLUMNS } mbopt_split;

/* The CPU's instruction set. The baseline is SSE2 on x86-64, and NEON on Arm. */
typedef enum mbopt_simd {
    MBOPT_SIMD_AUTO,
    MBOPT_SIMD_BASELINE,
    MBOPT_SIMD_AVX2,
    MBOPT_SIMD_AVX512
} mbopt_simd;

/* In a numeric option: leave the value to the library. */
#define MBOPT_AUTO (-1)
#define MBOPT_FULL_BATCH INT64_MAX

/* Figures on the validation rows, as in mbopt_metrics. All are NaN where none were taken. */
typedef struct mbopt_validation {
    double loss, accuracy, rmse;
} mbopt_validation;

typedef struct mbopt_progress {
    int64_t steps, planned_steps; /* or MBOPT_AUTO, if the run finds its own length */
    double epochs;                /* row accesses so far, over the number of rows */
    double seconds;               /* as train_seconds in the summary */
    double objective;             /* NaN unless it was computed at this step */
    /* A sweep sets only these and `seconds`. It may add runs as it goes. Both are 0 in training. */
    int64_t finished_runs, runs;
    mbopt_validation
        validation; /* at the start and after every epoch, for a history or early stopping */
} mbopt_progress;

typedef enum mbopt_unit { MBOPT_UNIT_SECONDS, MBOPT_UNIT_EPOCHS, MBOPT_UNIT_STEPS } mbopt_unit;

/* Start from MBOPT_OPTIONS_INIT. Each field means what the flag of the same name means. */
typedef struct mbopt_options {
    size_t size; /* lets the struct grow at its end */

    mbopt_loss loss;
    double delta;             /* where the Huber loss turns linear */
    double l2, c;             /* two ways to give the penalty; set at most one */
    double l1;                /* the penalty that gives exact zeros; with l2, the elastic net */
    const char *class_weight; /* "balanced", "LABEL:W,..." or NULL; the text stays the caller's */
    mbopt_scale scale;
    bool no_intercept;

    mbopt_optimizer optimizer;
    double lr, beta1, beta2, eps, weight_decay;
    mbopt_eps_place eps_place;
    bool no_debias_momentum, lazy;
    bool average;
    double average_from;

    bool line_search;
    mbopt_schedule schedule;
    int64_t warmup, decay_steps;
    double decay_factor;

    int64_t batch_size;
    mbopt_sampling sampling;
    int64_t block_rows, window_blocks;
    bool drop_last;
    uint64_t seed;

    double epochs;
    int64_t steps;
    double tol;

    /* Labelled rows that are only measured, and read only during the call. May be NULL. */
    const mbopt_data *validation;
    bool early_stopping;
    int64_t patience;

    mbopt_device device;
    int device_index;      /* MBOPT_AUTO is the first card, or under ranks one for each */
    int64_t device_memory; /* the most bytes to allocate on the card */
    mbopt_engine engine;
    mbopt_team team;
    mbopt_split split;
    mbopt_simd simd;
    int threads;

    /* Both are called on the thread that called mbopt_train(), and either may be NULL.
     * on_progress runs before the first step and then many times a second; false stops the run. */
    bool (*on_progress)(const mbopt_progress *progress, void *context);
    void (*on_remark)(const char *text, void *context);
    void *context;
    bool history; /* compute the objective for on_progress at the start and after every epoch */

    /* In host memory, and read only during the call; any may be NULL. The first two are laid out as
     * mbopt_model_weights() and mbopt_model_intercept() are, and default to zeros. */
    const float *initial_weights, *initial_intercept;
    const float *classes; /* every label there can be, where the data may lack some */
    int class_count;

    /* Gets the run so far, to save for mbopt_resume(), on the thread that trains. The model lives
     * only during the call. May be NULL, and sweeps ignore it. No bit of a result depends on it. */
    void (*on_checkpoint)(const mbopt_model *checkpoint, void *context);
    double checkpoint_every; /* 0 for 60 seconds, or for one of either other unit */
    mbopt_unit checkpoint_unit;

    /* May be NULL. In training, each rank gives its share of the rows, and of any validation rows;
     * laid end to end by rank, those are the data. In a sweep, each gives all of them. Every rank
     * gets the same model. on_progress may stop the run on any. */
    mbopt_ranks *ranks;
} mbopt_options;

MBOPT_API void mbopt_options_init(mbopt_options *options, size_t size);

static inline mbopt_options mbopt_default_options(void)
{
    mbopt_options options;
    mbopt_options_init(&options, sizeof options);
    return options;
}
#define MBOPT_OPTIONS_INIT mbopt_default_options()

/* Sets an option as the command line would: ("batch-size", "full"), or ("drop-last", NULL).
 * The value of "class-weight" is not copied, and must outlive the options. */
MBOPT_API mbopt_status mbopt_options_set(mbopt_options *options, const char *name,
                                         const char *value);

/* Finds bad values and clashes before any data is read. mbopt_train() checks them too. */
MBOPT_API mbopt_status mbopt_options_check(const mbopt_options *options);

typedef struct mbopt_option_info {
    const char *name;
    const char *group;
    const char *argument;       /* what the value looks like, or NULL for a switch */
    const char *const *choices; /* the words that it takes, ending in NULL; or NULL */
    const char *help;
} mbopt_option_info;

/* Describes the options, group by group. Returns NULL past the last. */
MBOPT_API const mbopt_option_info *mbopt_option_at(size_t index);

/* ---- Training ---- */

/* Moves a `fraction` of the rows of `data`, chosen by `seed`, into *held_out, for validation. If
 * the loss in `options` classifies, every class gives that share, but keeps a row. No other thread
 * may be using `data`. Rows read from a file take no more memory than before, a caller's are
 * copied, and rows on a card are refused. On failure `data` is as it was, and *held_out is NULL. */
MBOPT_API mbopt_status mbopt_data_hold_out(mbopt_data *data, const mbopt_options *options,
                                           double fraction, uint64_t seed, mbopt_data **held_out);

/* Fits a model to `data`, which is only read. Returns once the device has finished.
 * `options` may be NULL for the defaults. On success, release *model with mbopt_model_free(). On
 * failure *model is NULL. Several threads may train on the same data at once. */
MBOPT_API mbopt_status mbopt_train(const mbopt_data *data, const mbopt_options *options,
                                   mbopt_model **model);

/* Online learning: makes *next by training `model`, which is only read, on further data. It keeps
 * the model's scaling, classes and loss and, if the rule is the same, its state and step count.
 * With no length given, it takes one epoch. NULL `options` means the model's rule, and the
 * defaults. Their initial weights and classes are not used. */
MBOPT_API mbopt_status mbopt_train_more(const mbopt_model *model, const mbopt_data *data,
                                        const mbopt_options *options, mbopt_model **next);

/* Makes *model by going on with the run that left `checkpoint`, which is only read. That may be any
 * model: from on_checkpoint, of a run that on_progress stopped, or finished. With the same device,
 * threads and storage, it ends with the bits of an unbroken run. `data` must hold the same rows.
 * Start `options` from mbopt_model_options(), or pass NULL for those. Only the hardware, callbacks
 * and length may differ; `epochs` and `steps` count from the start of the first run. on_progress
 * first runs after a step, and is not given earlier points again. */
MBOPT_API mbopt_status mbopt_resume(const mbopt_model *checkpoint, const mbopt_data *data,
                                    const mbopt_options *options, mbopt_model **model);

/* The options that the model's run was given, without its hardware, callbacks or validation rows.
 * `options` must have been initialised. Their text lives as long as the model. */
MBOPT_API mbopt_status mbopt_model_options(const mbopt_model *model, mbopt_options *options);

typedef struct mbopt_run_info {
    size_t size;   /* set to sizeof(mbopt_run_info) before the call */
    bool finished; /* else it is a checkpoint, or was stopped */
    int64_t steps;
    double epochs;
    mbopt_storage storage;
    double validation_fraction; /* this and the seed: as given to mbopt_data_hold_out(), or 0 */
    uint64_t validation_seed;
    mbopt_element_type element; /* bf16 if the rows were that, and otherwise auto */
} mbopt_run_info;

/* Where the model's run stands. It fails if the model has no state to resume from. */
MBOPT_API mbopt_status mbopt_model_describe_run(const mbopt_model *model, mbopt_run_info *info);

typedef struct mbopt_summary {
    const char *device;    /* "cpu" or "cuda" */
    const char *engine;    /* "simd", "fused" or "cublas" */
    const char *detail;    /* the instruction set and threads, or the card and team */
    const char *optimizer; /* this and the next three: as used, with nothing left on auto */
    const char *schedule;
    double lr;
    int64_t batch_size;
    int64_t steps;
    double epochs;
    double objective;   /* on all the training rows, at the model's weights */
    const char *finish; /* "l-bfgs", "dual-cd" or "line-search", if that ended the run; else NULL */
    int64_t mini_batch_steps; /* before those */
    double gap; /* to the optimum at most, over the objective, as L-BFGS estimates it; else NaN */
    bool converged;         /* the estimated gap to the optimum fell below the tolerance */
    bool stopped;           /* by on_progress */
    double prepare_seconds; /* scaling, starting the device and moving the data there */
    double train_seconds;   /* from then until the last step had finished */

    int64_t nonzero_weights; /* of all the outputs, without the intercepts */

    mbopt_validation validation; /* at the model's weights */
    bool stopped_early;          /* the validation loss had stopped falling */
    int64_t kept_steps; /* where the model's weights are from; early stopping may go back */
    double kept_epochs;
    int64_t averaged; /* how many iterates had been averaged by then */

    int64_t rows, validation_rows; /* of all the ranks */
} mbopt_summary;

/* How training went; NULL for a model that was loaded. It lives as long as the model. */
MBOPT_API const mbopt_summary *mbopt_model_summary(const mbopt_model *model);

/* ---- Sweeps ---- */

/* Start from MBOPT_GRID_INIT. A list that is left empty takes its one value from the options. If
 * that is on auto, the optimizer is Adam, and the sweep chooses batch sizes and rates itself. But
 * if only the penalty varies, and those three are all on auto, each run is as mbopt_train()'s. */
typedef struct mbopt_grid {
    size_t size;
    const mbopt_optimizer *optimizers;
    const int64_t *batch_sizes;
    const double *rates, *penalties;
    const mbopt_sampling *samplings;
    int optimizer_count, batch_size_count, rate_count, penalty_count, sampling_count;
    int seeds;         /* counting up from the options' seed; MBOPT_AUTO is 5, or 1 for `auto` */
    double target;     /* an objective, or MBOPT_AUTO for one per penalty */
    int64_t memory;    /* bytes for the runs that are under way at once, or MBOPT_AUTO */
    bool exact_curves; /* pass over all the rows for every point of every curve */
} mbopt_grid;

MBOPT_API void mbopt_grid_init(mbopt_grid *grid, size_t size);

static inline mbopt_grid mbopt_default_grid(void)
{
    mbopt_grid grid;
    mbopt_grid_init(&grid, sizeof grid);
    return grid;
}
#define MBOPT_GRID_INIT mbopt_default_grid()

/* A sweep's result is a tree: series, batch sizes, rates, and a run for each seed. Batch sizes and
 * rates are in rising order. A figure that the runs cannot support is NaN, or MBOPT_NEVER. */
#define MBOPT_NEVER (-1)

/* The objective at step counts 10% apart, from step 0. */
typedef struct mbopt_curve {
    int count;
    const int64_t *steps;
    const double *epochs, *objectives;
    const bool *exact; /* else estimated from a sample of the rows */
} mbopt_curve;

typedef struct mbopt_sweep_run {
    uint64_t seed;
    bool diverged;
    int64_t steps;
    double epochs, objective; /* at its end */
    int64_t steps_to_target;
    double epochs_to_target;
    const mbopt_curve *curve;
    mbopt_validation validation; /* at its end */
} mbopt_sweep_run;

/* Over the seeds. A run that never arrived counts as slower than any that did. */
typedef struct mbopt_spread {
    double least, median, most;
} mbopt_spread;

typedef struct mbopt_sweep_rate {
    double lr;
    int arrived, diverged; /* counts of runs */
    mbopt_spread steps_to_target, epochs_to_target;
    double objective; /* the median at the end, where a diverged run counts as the highest */
    mbopt_validation validation; /* of the run with the median loss */
    int run_count;
    const mbopt_sweep_run *const *runs;
} mbopt_sweep_rate;

typedef struct mbopt_sweep_batch {
    int64_t batch_size;
    bool full, drop_last;
    /* The rate with the fewest steps to the target or, if none arrived, the lowest objective.
     * NULL if most runs diverged at every rate. */
    const mbopt_sweep_rate *best;
    bool best_at_edge;              /* of two or more rates, so a better one may lie beyond */
    mbopt_spread seconds_to_target; /* for one run at the best rate, alone on the device */
    int rate_count;
    const mbopt_sweep_rate *const *rates;
} mbopt_sweep_batch;

/* The setting with the lowest median validation loss, and options with which mbopt_train() repeats
 * its median run. All are NULL without validation rows, or if most runs diverged everywhere. */
typedef struct mbopt_sweep_choice {
    const mbopt_sweep_batch *batch;
    const mbopt_sweep_rate *rate;
    const mbopt_options *options;
} mbopt_sweep_choice;

typedef struct mbopt_sweep_series {
    const char *optimizer, *sampling;
    double l2, target;
    double start, lowest; /* objectives: at zero weights, and the lowest seen at this penalty */

    /* steps = fewest_steps * (1 + critical_batch / batch size), with a 95% interval. */
    double fewest_steps, critical_batch, critical_low, critical_high;
    const char *no_fit; /* why those are NaN; else NULL */

    /* Options with which mbopt_train() was seen to end at or below the target, at the batch size
     * that arrives soonest among those that can. Where both are NULL, `no_recommendation` says why.
     */
    const mbopt_sweep_batch *fastest;
    const mbopt_options *recommended;
    const char *no_recommendation;

    /* trace(covariance) / |gradient|^2, at each point of a curve of one run at a best rate. */
    const mbopt_curve *noise_curve;
    const double *noise_scales;

    int batch_count;
    const mbopt_sweep_batch *const *batches;

    mbopt_sweep_choice validated;
} mbopt_sweep_series;

typedef struct mbopt_sweep_result {
    const char *device, *detail;
    int64_t runs;            /* in the tree, which holds only those that finished */
    int64_t unfinished_runs; /* if on_progress stopped the sweep */
    int waves;               /* of runs that were in memory together */
    bool stopped;
    const char *target_rule; /* how the targets were set, as a phrase */
    double prepare_seconds;
    double train_seconds;      /* all the runs, and their objectives */
    double evaluation_seconds; /* the part of that spent on objectives */
    int series_count;          /* one for each penalty, optimizer and sampling, in that order */
    const mbopt_sweep_series *const *series;
    const mbopt_sweep_series *validated; /* whose choice is the best of all, or NULL */
    bool penalty_at_edge;                /* of two or more, so a better one may lie beyond */
    int workers;                /* ranks or cards; the device and the times are the first's */
    const int64_t *worker_runs; /* how many of the runs each took */
} mbopt_sweep_result;

/* Finds bad values, clashes and an absurd size before any data is read. */
MBOPT_API mbopt_status mbopt_sweep_check(const mbopt_options *options, const mbopt_grid *grid);

/* Trains every run of the grid on one copy of `data`. `options` and `grid` may be NULL. A run that
 * diverges is part of the result, and no failure. On success, release *result with
 * mbopt_sweep_free(). On failure *result is NULL.
 * The runs are spread over the options' ranks, which all get the same result. Without ranks, a
 * sweep on CUDA takes every card, unless `device_index` names one or the rows are on one. */
MBOPT_API mbopt_status mbopt_sweep(const mbopt_data *data, const mbopt_options *options,
                                   const mbopt_grid *grid, mbopt_sweep_result **result);
MBOPT_API void mbopt_sweep_free(mbopt_sweep_result *result);

/* ---- Models ---- */

/* Writes a safetensors file. After a failure, whatever was at `path` is still there. */
MBOPT_API mbopt_status mbopt_model_save(const mbopt_model *model, const char *path);
MBOPT_API mbopt_status mbopt_model_load(const char *path, mbopt_model **model);
MBOPT_API void mbopt_model_free(mbopt_model *model);

MBOPT_API int64_t mbopt_model_features(const mbopt_model *model);
MBOPT_API int mbopt_model_outputs(const mbopt_model *model); /* 1 for two classes or regression */
MBOPT_API int mbopt_model_classes(const mbopt_model *model); /* 0 for regression */
MBOPT_API int mbopt_model_index_base(const mbopt_model *model); /* of LIBSVM files: 0 or 1 */

/* These live as long as the model. Weights are [outputs][features], in the data's own units. */
MBOPT_API const float *mbopt_model_weights(const mbopt_model *model);
MBOPT_API const float *mbopt_model_intercept(const mbopt_model *model);
MBOPT_API const char *mbopt_model_class_name(const mbopt_model *model, int index);

/* A CSV column's name, or COLUMN=VALUE for a 0/1 feature of a text column, in UTF-8. NULL if the
 * model was not trained on a table, or has no such feature. It lives as long as the model. */
MBOPT_API const char *mbopt_model_feature_name(const mbopt_model *model, int64_t index);

/* ---- Prediction: for `count` rows from row `first`, where the rows lie ----
 * For rows in device memory, the results may go to either memory. */

/* Writes [count][outputs] scores. For regression they are the predictions. */
MBOPT_API mbopt_status mbopt_predict_scores(const mbopt_model *model, const mbopt_data *data,
                                            int64_t first, int64_t count, float *scores);

/* Writes `count` indices for mbopt_model_class_name(). */
MBOPT_API mbopt_status mbopt_predict_classes(const mbopt_model *model, const mbopt_data *data,
                                             int64_t first, int64_t count, int *classes);

/* Writes [count][classes] probabilities. Only a logistic model has them. */
MBOPT_API mbopt_status mbopt_predict_probabilities(const mbopt_model *model, const mbopt_data *data,
                                                   int64_t first, int64_t count,
                                                   float *probabilities);

typedef struct mbopt_metrics {
    size_t size; /* set to sizeof(mbopt_metrics) before the call */
    int64_t rows;
    double loss;      /* the mean, without the penalty */
    double accuracy;  /* from 0 to 1; NaN for regression */
    double rmse;      /* NaN for classification */
    double r_squared; /* NaN for classification, or if the labels are all equal */
} mbopt_metrics;

MBOPT_API mbopt_status mbopt_evaluate(const mbopt_model *model, const mbopt_data *data,
                                      mbopt_metrics *metrics);

typedef struct mbopt_confusion_cell {
    int actual, predicted; /* indices for mbopt_model_class_name() */
    int64_t rows;
} mbopt_confusion_cell;

typedef struct mbopt_class_metrics {
    /* The area under the ROC curve, with ties counted half: its mean over the classes that the data
     * has, each against the rest. NaN if that is only one. */
    double auc;
    int64_t cell_count;
    const mbopt_confusion_cell
        *cells; /* those that have rows, by actual and then predicted class */
} mbopt_class_metrics;

/* For a classifier. On success, release *metrics with mbopt_class_metrics_free(). On failure it is
 * NULL. */
MBOPT_API mbopt_status mbopt_evaluate_classes(const mbopt_model *model, const mbopt_data *data,
                                              mbopt_class_metrics **metrics);
MBOPT_API void mbopt_class_metrics_free(mbopt_class_metrics *metrics);

/* ---- The optimizer alone: steps the caller's own parameters, for any model ---- */

typedef struct mbopt_stepper mbopt_stepper;

typedef enum mbopt_dtype { MBOPT_DTYPE_F32, MBOPT_DTYPE_BF16, MBOPT_DTYPE_F16 } mbopt_dtype;

/* `count` weights and their gradient. The buffers stay the caller's, and must outlive the stepper.
 * They may start at any element, and must not overlap. Fields after `count` may be left zero. */
typedef struct mbopt_param {
    const char *name; /* for messages and saved state; if NULL, its position among them all */
    void *weights, *gradient;
    int64_t count;
    mbopt_dtype dtype, gradient_dtype;
    /* 16-bit weights are rounded from float32 masters. If NULL, the stepper keeps its own. */
    float *masters;
} mbopt_param;

/* Parameters that share the options for the rule, rate, schedule and penalties. Here `lr` must be
 * given, `l2` defaults to 0, and `steps` is only the length of a linear or cosine schedule. */
typedef struct mbopt_param_group {
    const mbopt_options *options;
    const mbopt_param *params;
    int64_t count;
} mbopt_param_group;

/* Start from MBOPT_STEPPER_OPTIONS_INIT. On a card, clipping or skipping adds one launch. */
typedef struct mbopt_stepper_options {
    size_t size;
    mbopt_memory memory;   /* of every buffer; on the device, all on one card */
    double gradient_scale; /* multiplies gradients before anything else; 1 by default */
    double clip_norm;      /* shrinks them to this global norm if they exceed it; 0 for never */
    bool skip_non_finite;  /* such a gradient changes no weight, no state and no step count */
    bool zero_gradients;   /* after each step, skipped or not */
    mbopt_simd simd;       /* this and `threads`: on the host, as in mbopt_options */
    int threads;
} mbopt_stepper_options;

MBOPT_API void mbopt_stepper_options_init(mbopt_stepper_options *options, size_t size);

static inline mbopt_stepper_options mbopt_default_stepper_options(void)
{
    mbopt_stepper_options options;
    mbopt_stepper_options_init(&options, sizeof options);
    return options;
}
#define MBOPT_STEPPER_OPTIONS_INIT mbopt_default_stepper_options()

/* Below, `stream` is a cudaStream_t of the buffers' card; on the host it is ignored. Calls on one
 * stepper must not overlap, on threads or on streams. Separate steppers are independent. */

/* Waits for `stream`, then reads any 16-bit weights that need masters. The lists, names and
 * options are copied; `options` may be NULL. On failure *stepper is NULL. */
MBOPT_API mbopt_status mbopt_stepper_create(const mbopt_param_group *groups, int group_count,
                                            const mbopt_stepper_options *options, void *stream,
                                            mbopt_stepper **stepper);
/* Graphs that captured its steps must not be launched afterwards. */
MBOPT_API void mbopt_stepper_free(mbopt_stepper *stepper);

/* These three queue their work, with no allocation or wait. A step is one launch and can be
 * captured in a graph; replays advance the step count and schedule, and see later settings. */
MBOPT_API mbopt_status mbopt_stepper_step(mbopt_stepper *stepper, void *stream);
MBOPT_API mbopt_status mbopt_stepper_set_rate(mbopt_stepper *stepper, int group, double lr,
                                              void *stream);
MBOPT_API mbopt_status mbopt_stepper_set_gradient_scale(mbopt_stepper *stepper, double scale,
                                                        void *stream);

typedef struct mbopt_stepper_info {
    size_t size;                  /* set to sizeof(mbopt_stepper_info) before the call */
    int64_t steps, skipped_steps; /* taken, and not taken */
    double gradient_norm;         /* scaled but not clipped; NaN without clipping or skipping */
    bool skipped;                 /* this and the norm are the latest step's */
} mbopt_stepper_info;

/* These three wait for `stream`. The file is a safetensors checkpoint of the float32 weights or
 * masters, the rules' state and the step counts. Loading needs the same names, counts and rules;
 * a file that is refused changes nothing. Options, rates and the scale are not in it. */
MBOPT_API mbopt_status mbopt_stepper_describe(const mbopt_stepper *stepper, void *stream,
                                              mbopt_stepper_info *info);
MBOPT_API mbopt_status mbopt_stepper_save(const mbopt_stepper *stepper, const char *path,
                                          void *stream);
MBOPT_API mbopt_status mbopt_stepper_load(mbopt_stepper *stepper, const char *path, void *stream);

/* ---- Devices ---- */

typedef struct mbopt_device_info {
    size_t size;    /* set to sizeof(mbopt_device_info) before the call */
    char name[256]; /* of the card; for the CPU, the instruction set in use */
    int processors; /* cores or multiprocessors */
    int capability; /* 90 for sm_90; 0 for the CPU */
    int64_t memory; /* bytes */
} mbopt_device_info;

/* Where no card can be used, *count is 0, the status is MBOPT_ERR_DEVICE and the message says
 * what is missing. */
MBOPT_API mbopt_status mbopt_cuda_device_count(int *count);

MBOPT_API mbopt_status mbopt_device_describe(mbopt_device device, int index,
                                             mbopt_device_info *info);

/* ---- The sampler alone ---- */

/* Writes the rows, out of `rows`, that training takes at `step`, and sets *count to how many that
 * is. Steps count from 0, and may be asked for in any order. The options that matter are
 * batch_size (128 if left on auto), sampling, drop_last and seed. `options`, `row_ids` and `count`
 * may each be NULL. No batch is longer than step 0's, so its count sizes `row_ids`.
 * Device memory is written by one launch on `stream`, a cudaStream_t, with no wait; *count is set
 * at once. A graph that captures the call replays that same step. */
MBOPT_API mbopt_status mbopt_draw_batch(const mbopt_options *options, int64_t rows, int64_t step,
                                        mbopt_memory memory, void *stream, uint32_t *row_ids,
                                        int64_t *count);

#ifdef __cplusplus
}
#endif

#endif
