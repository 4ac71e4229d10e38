/* The product stages of formulas: any sum of products of two strided arrays, as matrix products. */
#include "pyops/pipeline.h"

#include <stdlib.h>

enum { FIRST, SECOND, RESULT };
enum { AS_ROWS, AS_COLUMNS, AS_DEPTH, AS_LOOP };
enum { SMALL_SIDE = 32 };

typedef struct {
    const pyops_api *api;
    pyops_product_axis matrix[3]; /* its rows, columns and depth */
    const pyops_product_axis *loops;
    int loop_count;
    bool is_in_order;
    pyops_packed *packed; /* NULL unless the second factor is worth keeping there */
} contraction;

INLINE int role_of(const pyops_product_axis *axis) {
    if (!axis->steps[RESULT]) return AS_DEPTH;
    return !axis->steps[SECOND] ? AS_ROWS : !axis->steps[FIRST] ? AS_COLUMNS : AS_LOOP;
}

/* Joins each two axes of which one goes on where the other ends. Returns how many are left. */
static int merge_axes(pyops_product_axis *axes, int count) {
    for (int i = 0; i < count; i++)
        if (axes[i].extent == 1) axes[i--] = axes[--count];
    for (int inner = 0; inner < count; inner++)
        for (int outer = 0; outer < count; outer++) {
            bool follows = outer != inner;
            for (int k = 0; k < 3; k++)
                follows &= axes[outer].steps[k] == axes[inner].steps[k] * axes[inner].extent;
            int64_t extent;
            if (!follows || __builtin_mul_overflow(axes[inner].extent, axes[outer].extent, &extent))
                continue;
            axes[inner].extent = extent;
            axes[outer] = axes[--count];
            return merge_axes(axes, count);
        }
    return count;
}

static bool stays_within(const pyops_access *array, int64_t offset, const pyops_product_axis *axes,
                         int count, int which) {
    int64_t ends[2] = {offset, offset};
    for (int i = 0; i < count; i++) {
        int64_t reach;
        if (__builtin_mul_overflow(axes[i].steps[which], axes[i].extent - 1, &reach) ||
            __builtin_add_overflow(ends[reach > 0], reach, &ends[reach > 0]))
            return false;
    }
    return ends[0] >= 0 && (uint64_t)ends[1] < array->direct;
}

static bool is_finite(const element *data, const pyops_product_axis *axes, int count, int which) {
    int outer = -1; /* the longest step, so that the shortest ends up innermost */
    pyops_product_axis rest[PYOPS_MAX_AXES];
    int left = 0;
    for (int i = 0; i < count; i++)
        if (axes[i].steps[which]) {
            rest[left] = axes[i];
            if (outer < 0 || llabs(rest[left].steps[which]) > llabs(rest[outer].steps[which]))
                outer = left;
            left++;
        }
    if (!left) return *data - *data == 0;
    int64_t extent = rest[outer].extent, step = rest[outer].steps[which];
    rest[outer] = rest[--left];
    if (left == 1 && rest[0].steps[which] == 1 && rest[0].extent == step)
        extent *= step, step = 1, left = 0;
    if (!left && step == 1) {
        integers is_bad = {0};
        for (int64_t i = 0; i < extent; i += LANES)
            is_bad |= load_first(data + i, extent - i) * 0 != 0;
        return sum_of_lanes(chosen(is_bad, splat(1), splat(0))) == 0;
    }
    for (int64_t i = 0; i < extent; i++)
        if (!is_finite(data + i * step, rest, left, which)) return false;
    return true;
}

/* The plain loops, which leave out absent terms and reach nothing outside the arrays. */
static void add_term_by_term(const pyops_access *const *arrays, const uint64_t places[3],
                             const pyops_product_axis *axes, int count, int flags) {
    for (int64_t i = 0; count && i < axes->extent; i++) {
        uint64_t next[3];
        for (int k = 0; k < 3; k++) next[k] = places[k] + (uint64_t)i * (uint64_t)axes->steps[k];
        if (!(flags & PYOPS_PRODUCT_ASSIGNS) || axes->steps[RESULT] || !i)
            add_term_by_term(arrays, next, axes + 1, count - 1, flags);
    }
    if (count || places[RESULT] >= arrays[RESULT]->span) return;
    element *sum = (element *)arrays[RESULT]->data + places[RESULT], factors[2];
    if (flags & PYOPS_PRODUCT_ASSIGNS) {
        *sum = 0;
        return;
    }
    for (int k = 0; k < 2; k++) {
        factors[k] = places[k] < arrays[k]->direct ? ((element *)arrays[k]->data)[places[k]] : 0;
        if (flags & PYOPS_FIRST_IS_MASKED << k && factors[k] == 0 && __builtin_signbit(factors[k]))
            return;
    }
    *sum = TYPED(pyops_math_mul_add)(factors[0], factors[1], *sum);
}

/* For a result that is narrow or has no unit step: its transpose is made apart, and then added. */
static int multiply_apart(const pyops_api *api, product p, int64_t c_step, bool assigns) {
    const int64_t pitch = rounded_up(p.depth, LANES), packed = p.columns <= FEW_ROWS ? pitch : 0;
    const int64_t bytes = bytes_of((double)p.columns * (double)(p.rows + packed));
    element *scratch = api->allocate(bytes);
    if (!scratch) return PYOPS_MEMORY_ERROR;
    element *sums = scratch + p.columns * packed;
    matrix left = transposed(p.b);
    if (packed) {
        copy_matrix(scratch, pitch, left, p.columns, p.depth);
        left = (matrix){scratch, pitch, 1};
    }
    const int status = multiply(
        api, (product){p.columns, p.rows, p.depth, left, transposed(p.a), sums, p.rows, NULL, 0});
    for (int64_t i = 0; i < p.rows && !status; i++)
        for (int64_t j = 0; j < p.columns; j++) {
            element *sum = p.c + i * p.c_pitch + j * c_step;
            *sum = assigns ? sums[j * p.rows + i] : *sum + sums[j * p.rows + i];
        }
    api->deallocate(scratch, bytes);
    return status;
}

/* The copy of b, which is made now if there is a place for it. */
static const element *kept_panels(const contraction *job, const product *p) {
    const pyops_packed wanted = {p->b.data,
                                 {p->depth, p->columns},
                                 {p->b.row_step, p->b.column_step},
                                 bytes_of((double)p->depth * (double)rounded_up(p->columns, PANEL)),
                                 NULL};
    for (pyops_packed *each = job->packed; each < job->packed + PYOPS_MOST_PACKED; each++) {
        if (each->source && !__builtin_memcmp(each, &wanted, offsetof(pyops_packed, panels)))
            return each->panels;
        if (each->source) continue;
        element *panels = job->api->allocate(wanted.bytes);
        if (!panels) return NULL;
        pack_panels(panels, p->depth * PANEL, p->b, p->depth, p->columns);
        *each = wanted, each->panels = panels;
        return panels;
    }
    return NULL;
}

/* It adds in the order of `multiply_packed`, so no result depends on whether there was a place. */
static void multiply_kept(const product *whole, const element *panels) {
    const int64_t depth = even_piece(whole->depth, BLOCK_DEPTH);
    for (int64_t column = 0; column < whole->columns; column += PANEL) {
        const product p = part_of_product(*whole, 0, whole->rows, column, PANEL);
        for (int64_t k = 0; k < whole->depth; k += depth) {
            block b = block_at(&p, k, depth);
            b.b = panels + column * whole->depth + k * PANEL, b.b_pitch = PANEL;
            multiply_block(&b);
        }
    }
}

/* One row of a small product, for which choosing a method would take longer than the arithmetic.
 * Either the rows or the columns of b are contiguous. */
static void multiply_small_row(matrix a, matrix b, int64_t depth, int64_t columns, element *c,
                               int64_t c_step, bool assigns) {
    element row[SMALL_SIDE];
    if (a.column_step != 1 && b.column_step != 1) {
        copy_row(row, a.data, a.column_step, depth);
        a.data = row;
    }
    for (int64_t j = 0; j < columns; j += LANES) {
        const int64_t n = least(columns - j, LANES);
        element sums[LANES];
        if (b.column_step == 1) {
            vector sum = {0};
            for (int64_t k = 0; k < depth; k++)
                sum = multiply_add(splat(a.data[k * a.column_step]),
                                   load_first(part_from(b, k, j).data, n), sum);
            store(sums, sum);
        } else {
            for (int64_t i = 0; i < n; i++) {
                const element *column = part_from(b, 0, j + i).data;
                vector sum = {0};
                for (int64_t k = 0; k < depth; k += LANES)
                    sum = multiply_add(load_first(a.data + k, depth - k),
                                       load_first(column + k, depth - k), sum);
                sums[i] = sum_of_lanes(sum);
            }
        }
        for (int64_t i = 0; i < n; i++)
            c[(j + i) * c_step] = assigns ? sums[i] : c[(j + i) * c_step] + sums[i];
    }
}

INLINE bool multiplies_small(product p, int64_t c_step, bool assigns) {
    if (p.rows > 1) {
        c_step = p.c_pitch;
        p = (product){p.columns, p.rows, p.depth, transposed(p.b), transposed(p.a), p.c,
                      0,         NULL,   0};
    }
    const bool is_contiguous = p.b.column_step == 1 || p.b.row_step == 1;
    if (p.rows > 1 || p.columns > SMALL_SIDE || p.depth > SMALL_SIDE || !is_contiguous)
        return false;
    multiply_small_row(p.a, p.b, p.depth, p.columns, p.c, c_step, assigns);
    return true;
}

static int multiply_once(const contraction *job, const element *a, const element *b, element *c,
                         bool assigns) {
    const pyops_product_axis *rows = &job->matrix[AS_ROWS], *columns = &job->matrix[AS_COLUMNS],
                             *depth = &job->matrix[AS_DEPTH];
    product p = {rows->extent,
                 columns->extent,
                 depth->extent,
                 {a, rows->steps[FIRST], depth->steps[FIRST]},
                 {b, depth->steps[SECOND], columns->steps[SECOND]},
                 c,
                 rows->steps[RESULT],
                 assigns ? NULL : c,
                 rows->steps[RESULT]};
    const int64_t c_step = columns->extent == 1 ? 1 : columns->steps[RESULT];
    if (job->is_in_order) {
        int status = PYOPS_OK;
        p.columns = c_step == 1 ? p.columns : 1;
        for (int64_t j = 0; j < columns->extent && !status; j += p.columns) {
            p.b.data = b + j * p.b.column_step, p.c = c + j * c_step;
            p.addend = assigns ? NULL : p.c;
            status = multiply_by(job->api, p, multiply_packed);
        }
        return status;
    }
    if (multiplies_small(p, c_step, assigns)) return PYOPS_OK;
    if (job->packed && !job->loop_count && c_step == 1 && p.a.column_step == 1 && p.rows > 1 &&
        p.columns >= LANES) {
        const element *panels = kept_panels(job, &p);
        if (!panels) return multiply_by(job->api, p, multiply_packed);
        multiply_kept(&p, panels);
        return PYOPS_OK;
    }
    const bool is_narrow = p.columns <= FEW_ROWS && p.rows >= LANES && p.depth >= LANES;
    return c_step != 1 || is_narrow ? multiply_apart(job->api, p, c_step, assigns)
                                    : multiply(job->api, p);
}

/* Many small products that lie side by side, each in a lane of its own. */
static void multiply_in_lanes(const contraction *job, int64_t count, const element *a,
                              const element *b, element *c, bool assigns) {
    const pyops_product_axis *rows = &job->matrix[AS_ROWS], *columns = &job->matrix[AS_COLUMNS],
                             *depth = &job->matrix[AS_DEPTH];
    for (int64_t at = 0; at < count; at += LANES)
        for (int64_t i = 0; i < rows->extent; i++)
            for (int64_t j = 0; j < columns->extent; j++) {
                const element *left = a + at + i * rows->steps[FIRST];
                const element *right = b + at + j * columns->steps[SECOND];
                element *to = c + at + i * rows->steps[RESULT] + j * columns->steps[RESULT];
                vector sum = assigns ? splat(0) : load_first(to, count - at);
                for (int64_t k = 0; k < depth->extent; k++)
                    sum =
                        multiply_add(load_first(left + k * depth->steps[FIRST], count - at),
                                     load_first(right + k * depth->steps[SECOND], count - at), sum);
                store_first(to, sum, count - at);
            }
}

static int multiply_each(const contraction *job, int loop, const element *a, const element *b,
                         element *c, bool assigns) {
    if (loop == job->loop_count) return multiply_once(job, a, b, c, assigns);
    const int64_t *steps = job->loops[loop].steps;
    const bool has_lanes = steps[FIRST] == 1 && steps[SECOND] == 1 && steps[RESULT] == 1;
    if (has_lanes && loop + 1 == job->loop_count && !job->is_in_order &&
        job->matrix[AS_DEPTH].extent <= BLOCK_DEPTH) {
        multiply_in_lanes(job, job->loops[loop].extent, a, b, c, assigns);
        return PYOPS_OK;
    }
    int status = PYOPS_OK;
    for (int64_t i = 0; i < job->loops[loop].extent && !status; i++)
        status = multiply_each(job, loop + 1, a + i * steps[FIRST], b + i * steps[SECOND],
                               c + i * steps[RESULT], assigns && (steps[RESULT] || !i));
    return status;
}

/* Takes the longest axis of each role out of the list, but for columns prefers a unit step. */
static void choose_matrix(contraction *job, pyops_product_axis *axes, int count) {
    for (int role = AS_ROWS; role <= AS_DEPTH; role++) {
        int best = -1;
        for (int i = 0; i < count; i++)
            if (role_of(&axes[i]) == role &&
                (best < 0 || (axes[best].steps[RESULT] != 1 &&
                              (axes[i].steps[RESULT] == 1 || axes[i].extent > axes[best].extent))))
                best = i;
        job->matrix[role] = best < 0 ? (pyops_product_axis){1, {0, 0, 0}} : axes[best];
        if (best >= 0) axes[best] = axes[--count];
    }
    job->loops = axes, job->loop_count = count;
}

int TYPED(pyops_product)(const pyops_api *api, const pyops_access *const *arrays,
                         const int64_t *offsets, pyops_product_axis *axes, int count, int flags,
                         pyops_packed *packed) {
    bool has_terms = true, is_plain = true, is_turned = false;
    uint64_t places[3];
    for (int i = 0; i < count; i++) {
        if (axes[i].extent > 0) continue;
        if (axes[i].steps[RESULT] || !(flags & PYOPS_PRODUCT_ASSIGNS)) return PYOPS_OK;
        has_terms = false, axes[i].extent = 1;
    }
    for (int k = 0; k < 3; k++) {
        places[k] = (uint64_t)arrays[k]->origin + (uint64_t)offsets[k];
        is_plain &= stays_within(arrays[k], (int64_t)places[k], axes, count, k);
    }
    if (!arrays[RESULT]->span) return PYOPS_OK;
    const element *factors[2] = {NULL, NULL};
    if (is_plain) count = merge_axes(axes, count);
    for (int k = 0; k < 2 && is_plain; k++) {
        factors[k] = (const element *)arrays[k]->data + places[k];
        /* An absent term would make NaN of an infinity. */
        if (flags & PYOPS_SECOND_IS_MASKED >> k) is_plain = is_finite(factors[k], axes, count, k);
    }
    if (!is_plain || !has_terms) {
        if (flags & PYOPS_PRODUCT_ASSIGNS) add_term_by_term(arrays, places, axes, count, flags);
        if (has_terms)
            add_term_by_term(arrays, places, axes, count, flags & ~PYOPS_PRODUCT_ASSIGNS);
        return PYOPS_OK;
    }
    for (int i = 0; i < count; i++)
        is_turned |= role_of(&axes[i]) == AS_ROWS && axes[i].steps[RESULT] == 1;
    for (int i = 0; i < count && is_turned; i++) {
        const int64_t step = axes[i].steps[FIRST];
        axes[i].steps[FIRST] = axes[i].steps[SECOND], axes[i].steps[SECOND] = step;
    }
    contraction job = {.api = api, .is_in_order = flags & PYOPS_PRODUCT_IN_ORDER};
    if (flags & PYOPS_SECOND_IS_FIXED >> is_turned) job.packed = packed;
    choose_matrix(&job, axes, count);
    return multiply_each(&job, 0, factors[is_turned], factors[!is_turned],
                         (element *)arrays[RESULT]->data + places[RESULT],
                         flags & PYOPS_PRODUCT_ASSIGNS);
}
