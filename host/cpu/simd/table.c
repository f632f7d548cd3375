/* Compiled once per instruction set, which the build names in KERNELS and KERNELS_NAME. */
#include "cpu/simd/convoy.h"
#include "cpu/simd/keyed_sums.h"
#include "cpu/simd/objective.h"
#include "cpu/simd/pieces.h"
#include "cpu/simd/triangles.h"

extern const mbopt_sparse_kernels SPARSE_KERNELS;

const mbopt_cpu_kernels KERNELS = {
    .name = KERNELS_NAME,
    .lanes = LANES,
    .sparse = &SPARSE_KERNELS,
    .steps = take_steps,
    .ride = ride,
    .loss_sums = sum_losses,
    .gradient_sums = sum_gradients,
    .scores = write_scores,
    .columns = survey_columns,
    .squared_norms = measure_squared_norms,
    .keyed_sums = keyed_sums,
    .add_outer_products = add_outer_products,
    .factorise = factorise,
    .solve_factorised = solve_factorised,
    .measure_pieces = measure_pieces,
    .step_pieces = step_pieces,
};
