/* The innermost product: a few rows of `a` times a few vectors of `b`, summed in registers. An
 * element's sum does not depend on the tile that it falls in, and so not on the threads either. */

/* The sums, one row of b and one element of a fill the 32 or 16 vector registers. */
#if IS_INTEGRAL
#define TILE_VECTORS 1
#elif VECTOR_BYTES == 64 || defined(__aarch64__)
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif
enum { TILE_ROWS = 6, PANEL = TILE_VECTORS * LANES, LINE = 64 / ELEMENT_BYTES };

/* c = addend + a b. Tables of offsets, where they are given, let a convolution read its windows in
 * place. Rows of b are read in whole vectors, even past their last column. */
typedef struct {
    int64_t rows, columns, depth;
    const element *a; /* a[i][k] is a[(a_rows[i] or i a_pitch) + (a_steps[k] or k)] */
    const int64_t *a_rows, *a_steps;
    int64_t a_pitch;
    const element *b; /* b[k][j] is b[j / PANEL b_panel + (b_steps[k] or k b_pitch) + j % PANEL] */
    const int64_t *b_steps; /* given if `a_steps` is */
    int64_t b_pitch, b_panel;
    element *c;
    const element *addend; /* NULL for zeros */
    int64_t c_pitch, addend_pitch;
} block;

INLINE void multiply_tile(const block *p, const element *const *starts, int64_t row, int64_t column,
                          const int rows, const int vectors, const bool by_tables) {
    const element *a[TILE_ROWS], *b = p->b + column / PANEL * p->b_panel;
    vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = starts[i];
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[i][v] = (vector){0};
            if (v * LANES % LINE == 0)
                __builtin_prefetch(p->c + (row + i) * p->c_pitch + column + v * LANES, 1);
        }
    }
    const int64_t depth = p->depth, b_pitch = p->b_pitch, next_strip = rows * p->a_pitch;
    const int64_t *a_steps = p->a_steps, *b_steps = p->b_steps;
    for (int64_t k = 0; k < depth;) {
        /* In integers, since the last strip has no next one. */
        const uintptr_t ahead =
            (uintptr_t)((by_tables ? a_steps[k] : k) + next_strip) * ELEMENT_BYTES;
        UNROLLED for (int i = 0; i < rows; i++)
            __builtin_prefetch((const void *)((uintptr_t)a[i] + ahead), 0, 2);
        for (const int64_t end = least(k + LINE, depth); k < end; k++) {
            const int64_t at = by_tables ? a_steps[k] : k;
            const element *b_row = b + (by_tables ? b_steps[k] : k * b_pitch);
            vector right[TILE_VECTORS];
            UNROLLED for (int v = 0; v < vectors; v++) right[v] = load(b_row + v * LANES);
            UNROLLED for (int i = 0; i < rows; i++) {
                const vector left = splat(a[i][at]);
                UNROLLED for (int v = 0; v < vectors; v++) sums[i][v] =
                    multiply_add(left, right[v], sums[i][v]);
            }
        }
    }
    const int64_t last = p->columns - column - (vectors - 1) * LANES;
    const int64_t c_pitch = p->c_pitch, addend_pitch = p->addend_pitch;
    element *c = p->c + row * c_pitch + column;
    if (p->addend) {
        const element *addend = p->addend + row * addend_pitch + column;
        UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int v = 0; v < vectors; v++)
            sums[i][v] +=
            load_first(addend + i * addend_pitch + v * LANES, v < vectors - 1 ? LANES : last);
    }
    UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int v = 0; v < vectors; v++)
        store_first(c + i * c_pitch + v * LANES, sums[i][v], v < vectors - 1 ? LANES : last);
}

typedef void (*tile_kernel)(const block *, const element *const *, int64_t, int64_t);

#define EACH_HEIGHT(X, V, T) X(1, V, T) X(2, V, T) X(3, V, T) X(4, V, T) X(5, V, T) X(6, V, T)
#if TILE_VECTORS == 1
#define EACH_WIDTH(X, T) EACH_HEIGHT(X, 1, T)
#elif TILE_VECTORS == 2
#define EACH_WIDTH(X, T) EACH_HEIGHT(X, 1, T) EACH_HEIGHT(X, 2, T)
#else
#define EACH_WIDTH(X, T)                                                                           \
    EACH_HEIGHT(X, 1, T) EACH_HEIGHT(X, 2, T) EACH_HEIGHT(X, 3, T) EACH_HEIGHT(X, 4, T)
#endif
#define DEFINE_TILE(R, V, T)                                                                       \
    static void tile_##R##_##V##_##T(const block *p, const element *const *a, int64_t row,         \
                                     int64_t column) {                                             \
        multiply_tile(p, a, row, column, R, V, T);                                                 \
    }
#define NAME_TILE(R, V, T) tile_##R##_##V##_##T,

EACH_WIDTH(DEFINE_TILE, 0)
EACH_WIDTH(DEFINE_TILE, 1)
static const tile_kernel tile_kernels[] = {EACH_WIDTH(NAME_TILE, 0) EACH_WIDTH(NAME_TILE, 1)};

/* Rows that lie whole pages apart fall into the same few sets of the cache, and evict each other.
 */
enum { PAGE = 4096 / ELEMENT_BYTES, BLOCK_DEPTH = 256 };

INLINE bool has_clashing_rows(const block *p) {
    return !p->a_steps && !p->a_rows && p->a_pitch % PAGE == 0 && p->columns >= 4 * PANEL &&
           p->depth <= BLOCK_DEPTH;
}

/* A strip of a stays in the first-level cache while b streams in from the second. */
static void multiply_block(const block *p) {
    const tile_kernel *kernels = tile_kernels + (p->a_steps ? TILE_ROWS * TILE_VECTORS : 0);
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        /* Two middling strips are faster than a whole one and a sliver. */
        const int64_t left = p->rows - row;
        rows = left >= 2 * TILE_ROWS - 2 || left <= TILE_ROWS ? least(left, TILE_ROWS) : left / 2;
        const element *starts[TILE_ROWS];
        for (int64_t i = 0; i < rows; i++)
            starts[i] = p->a + (p->a_rows ? p->a_rows[row + i] : (row + i) * p->a_pitch);
        _Alignas(64) element strip[TILE_ROWS][BLOCK_DEPTH];
        for (int64_t i = 0; i < rows && has_clashing_rows(p); i++) {
            copy_row(strip[i], starts[i], 1, p->depth);
            for (int64_t k = 0; k < p->depth && rows + i < left; k += LINE)
                __builtin_prefetch(starts[i] + rows * p->a_pitch + k, 0, 2);
            starts[i] = strip[i];
        }
        for (int64_t column = 0; column < p->columns; column += PANEL) {
            const int64_t vectors = least(pieces_of(p->columns - column, LANES), TILE_VECTORS);
            kernels[(vectors - 1) * TILE_ROWS + rows - 1](p, starts, row, column);
        }
    }
}
