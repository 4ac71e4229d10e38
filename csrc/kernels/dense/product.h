/* Matrix products. They run on pyops's own threads, because BLAS's go on spinning after a product,
 * and take the cores from the kernel that follows it. */

/* A packed block of b takes about a quarter of the second-level cache. */
enum { BLOCK_BYTES = VECTOR_BYTES == 64 ? 262144 : 131072 };
enum { BLOCK_COLUMNS = BLOCK_BYTES / ELEMENT_BYTES / BLOCK_DEPTH, PACKED_ROWS = 8 * TILE_ROWS };
/* A product of few rows is bound by reading b, and so reads it once, where it lies. */
enum { FEW_ROWS = TILE_ROWS, STREAMS = 16, ROWS_AT_ONCE = 8, DOTS = 4, DOT_DEPTH = 4096 };
enum { TURNED_ROWS = 128, TURNED_COLUMNS = 48, TURNED_BYTES = 4 * BLOCK_BYTES };

/* c = addend + a b, where the addend is NULL, a row (whose pitch is zero), or c itself. */
typedef struct {
    int64_t rows, columns, depth;
    matrix a, b;
    element *c;
    int64_t c_pitch;
    const element *addend;
    int64_t addend_pitch;
} product;

static product part_of_product(product p, int64_t row, int64_t rows, int64_t column,
                               int64_t columns) {
    p.rows = least(rows, p.rows - row);
    p.columns = least(columns, p.columns - column);
    p.a = part_from(p.a, row, 0);
    p.b = part_from(p.b, 0, column);
    p.c += row * p.c_pitch + column;
    if (p.addend) p.addend += row * p.addend_pitch + column;
    return p;
}

/* The part from depth k on, which adds to what the earlier parts left. It lacks its b. */
static block block_at(const product *p, int64_t k, int64_t depth) {
    return (block){.rows = p->rows,
                   .columns = p->columns,
                   .depth = least(depth, p->depth - k),
                   .a = part_from(p->a, 0, k).data,
                   .a_pitch = p->a.row_step,
                   .c = p->c,
                   .c_pitch = p->c_pitch,
                   .addend = k ? p->c : p->addend,
                   .addend_pitch = k ? p->c_pitch : p->addend_pitch};
}

static void multiply_packed(const product *whole, element *scratch) {
    const int64_t depth = even_piece(whole->depth, BLOCK_DEPTH);
    const int64_t width = rounded_up(even_piece(whole->columns, BLOCK_COLUMNS), PANEL);
    const int64_t height = whole->a.column_step == 1 ? whole->rows : PACKED_ROWS;
    element *packed_a = scratch + depth * width;
    for (int64_t column = 0; column < whole->columns; column += width) {
        for (int64_t k = 0; k < whole->depth; k += depth) {
            pack_panels(scratch, depth * PANEL, part_from(whole->b, k, column),
                        least(depth, whole->depth - k), least(width, whole->columns - column));
            for (int64_t row = 0; row < whole->rows; row += height) {
                const product p = part_of_product(*whole, row, height, column, width);
                block b = block_at(&p, k, depth);
                b.b = scratch, b.b_pitch = PANEL, b.b_panel = depth * PANEL;
                if (p.a.column_step != 1) {
                    b.a = packed_a, b.a_pitch = rounded_up(depth, LANES);
                    copy_matrix(packed_a, b.a_pitch, part_from(p.a, 0, k), p.rows, b.depth);
                }
                multiply_block(&b);
            }
        }
    }
}

/* For a modest number of rows, and a b whose columns are contiguous. Packing b would outlast the
 * arithmetic, so this packs a, and makes the transpose of c. Each sum keeps its order. */
static void multiply_transposed(const product *p, element *scratch) {
    const int64_t depth = even_piece(p->depth, BLOCK_DEPTH), pitch = rounded_up(p->rows, PANEL);
    element *c_transposed = scratch + p->depth * pitch;
    pack_panels(scratch, p->depth * PANEL, transposed(p->a), p->depth, p->rows);
    for (int64_t column = 0; column < p->columns; column += TURNED_COLUMNS) {
        const product part = part_of_product(*p, 0, p->rows, column, TURNED_COLUMNS);
        if (part.addend)
            copy_matrix(c_transposed, pitch, (matrix){part.addend, 1, part.addend_pitch},
                        part.columns, part.rows);
        const product t = {part.columns,
                           part.rows,
                           p->depth,
                           transposed(part.b),
                           transposed(part.a),
                           c_transposed,
                           pitch,
                           part.addend ? c_transposed : NULL,
                           pitch};
        for (int64_t k = 0; k < p->depth; k += depth) {
            block b = block_at(&t, k, depth);
            b.b = scratch + k * PANEL, b.b_pitch = PANEL, b.b_panel = p->depth * PANEL;
            multiply_block(&b);
        }
        const int64_t whole = part.columns / LANES * LANES;
        copy_matrix(part.c, part.c_pitch, (matrix){c_transposed, 1, pitch}, part.rows, whole);
        for (int64_t j = whole; j < part.columns; j++)
            for (int64_t i = 0; i < part.rows; i++)
                part.c[i * part.c_pitch + j] = c_transposed[j * pitch + i];
    }
}

/* For a b whose rows are contiguous. The processor can prefetch only so many of them at once. */
static void multiply_streaming(const product *p, element *scratch) {
    const int64_t whole = p->columns / LANES * LANES;
    const product edge = part_of_product(*p, 0, p->rows, whole, LANES);
    for (int64_t k = 0; k < p->depth; k += STREAMS) {
        block b = block_at(p, k, STREAMS);
        b.columns = whole;
        b.b = part_from(p->b, k, 0).data, b.b_pitch = p->b.row_step, b.b_panel = PANEL;
        multiply_block(&b);
        if (!edge.columns) continue;
        b = block_at(&edge, k, STREAMS);
        b.b = scratch, b.b_pitch = LANES;
        copy_matrix(scratch, LANES, part_from(edge.b, k, 0), b.depth, edge.columns);
        multiply_block(&b);
    }
}

INLINE void add_rows(const product *p, int64_t k, const element *addend, const int count) {
    const element *rows[ROWS_AT_ONCE];
    vector factors[ROWS_AT_ONCE];
    UNROLLED for (int i = 0; i < count; i++) {
        rows[i] = part_from(p->b, k + i, 0).data;
        factors[i] = splat(p->a.data[k + i]);
    }
    element *c = p->c;
    const int64_t columns = p->columns;
    int64_t j = 0;
    for (; j + LANES <= columns; j += LANES) {
        vector sum = {0};
        UNROLLED for (int i = 0; i < count; i++) sum =
            multiply_add(factors[i], load(rows[i] + j), sum);
        store(c + j, addend ? sum + load(addend + j) : sum);
    }
    vector sum = {0};
    UNROLLED for (int i = 0; i < count; i++) sum =
        multiply_add(factors[i], load_first(rows[i] + j, columns - j), sum);
    store_first(c + j, addend ? sum + load_first(addend + j, columns - j) : sum, columns - j);
}

/* The same for a single row, which does too little in a tile to repay calling it. */
static void multiply_row(const product *p, element *scratch) {
    int64_t k = 0;
    for (; k + ROWS_AT_ONCE <= p->depth; k += ROWS_AT_ONCE)
        add_rows(p, k, k ? p->c : p->addend, ROWS_AT_ONCE);
    for (; k < p->depth; k++) add_rows(p, k, k ? p->c : p->addend, 1);
}

INLINE void add_dots(vector totals[DOTS], const element *a, const element *const b[DOTS],
                     int64_t begin, int64_t end) {
    vector sums[DOTS] = {0};
    int64_t k = begin;
    for (; k + LANES <= end; k += LANES) {
        const vector left = load(a + k);
        UNROLLED for (int j = 0; j < DOTS; j++) sums[j] =
            multiply_add(left, load(b[j] + k), sums[j]);
    }
    UNROLLED for (int j = 0; j < DOTS; j++) totals[j] +=
        multiply_add(load_first(a + k, end - k), load_first(b[j] + k, end - k), sums[j]);
}

/* For a b whose columns are contiguous. Those taken together are far apart, so that each goes on
 * where the one before it ended. */
static void multiply_by_dots(const product *p, element *scratch) {
    const int64_t apart = pieces_of(p->columns, DOTS);
    for (int64_t first = 0; first < apart; first++) {
        const element *b[DOTS];
        for (int j = 0; j < DOTS; j++)
            b[j] = part_from(p->b, 0, least(first + j * apart, p->columns - 1)).data;
        for (int64_t i = 0; i < p->rows; i++) {
            vector totals[DOTS] = {0};
            for (int64_t k = 0; k < p->depth; k += DOT_DEPTH)
                add_dots(totals, part_from(p->a, i, 0).data, b, k, least(k + DOT_DEPTH, p->depth));
            UNROLLED for (int j = 0; j < DOTS; j++) {
                const int64_t column = first + j * apart;
                if (column >= p->columns) break;
                const lane start = p->addend ? (lane)p->addend[i * p->addend_pitch + column] : 0;
                p->c[i * p->c_pitch + column] = (element)(start + (lane)sum_of_lanes(totals[j]));
            }
        }
    }
}

typedef void (*product_method)(const product *, element *);

typedef struct {
    product whole;
    product_method method;
    int64_t height, width, column_parts;
} shared_product;

INLINE int64_t scratch_for(const shared_product *s, int64_t rows, int64_t columns) {
    if (s->method == multiply_transposed)
        return rounded_up(rows, PANEL) * (s->whole.depth + TURNED_COLUMNS);
    if (s->method != multiply_packed) return STREAMS * LANES;
    const int64_t of_a = s->whole.a.column_step == 1 ? 0 : least(rows, PACKED_ROWS);
    return rounded_up(least(s->whole.depth, BLOCK_DEPTH), LANES) *
           (least(rounded_up(columns, PANEL), BLOCK_COLUMNS) + of_a);
}

static int multiply_part(const void *context, int64_t item, element *scratch) {
    const shared_product *s = context;
    const product part = part_of_product(s->whole, item / s->column_parts * s->height, s->height,
                                         item % s->column_parts * s->width, s->width);
    s->method(&part, scratch);
    return PYOPS_OK;
}

static int multiply_by(const pyops_api *api, product p, product_method method) {
    shared_product s = {.whole = p, .method = method};
    /* Reading an element of b costs about as much as multiplying it by eight rows. */
    const double work = (double)(p.rows + 8) * (double)p.columns * (double)p.depth;
    const int64_t threads = threads_for(api, work);
    if (threads == 1 && scratch_for(&s, p.rows, p.columns) * ELEMENT_BYTES <= STACK_SCRATCH_BYTES) {
        _Alignas(64) element scratch[STACK_SCRATCH_BYTES / ELEMENT_BYTES];
        s.method(&p, scratch); /* the divisions below would outlast a small product */
        return PYOPS_OK;
    }
    /* Threads that share out the rows each pack all of b. Only many rows repay that, unless they
     * would otherwise each pack a larger a. */
    const bool by_rows = p.rows >= 256 * threads || (p.a.column_step != 1 && p.rows >= p.columns);
    int64_t across = by_rows ? 1 : least(threads, pieces_of(p.columns, PANEL));
    s.height = rounded_up(pieces_of(p.rows, pieces_of(threads, across)), TILE_ROWS);
    if (s.method == multiply_packed && threads > 1)
        across = rounded_up(pieces_of(p.columns, BLOCK_COLUMNS), across);
    s.width = rounded_up(pieces_of(p.columns, across), PANEL);
    s.column_parts = pieces_of(p.columns, s.width);
    return share_out(api, multiply_part, &s, pieces_of(p.rows, s.height) * s.column_parts, work,
                     (double)scratch_for(&s, s.height, s.width));
}

static int multiply(const pyops_api *api, product p) {
    if (!p.rows || !p.columns) return PYOPS_OK;
    if (!p.depth) {
        for (int64_t i = 0; i < p.rows; i++)
            for (int64_t j = 0; j < p.columns; j++)
                p.c[i * p.c_pitch + j] = p.addend ? p.addend[i * p.addend_pitch + j] : 0;
        return PYOPS_OK;
    }
    if (p.columns == 1 && p.rows > 1 && p.c_pitch == 1 && !p.addend)
        p = (product){1, p.rows, p.depth, transposed(p.b), transposed(p.a), p.c, p.rows, NULL, 0};
    if (p.depth == 1) p.a.column_step = 1;

    product_method method = multiply_packed;
    if (p.rows <= FEW_ROWS && p.a.column_step == 1) {
        if (p.b.row_step == 1 && p.depth >= LANES)
            method = multiply_by_dots;
        else if (p.b.column_step == 1 && p.columns >= PANEL)
            method = p.rows == 1 ? multiply_row : multiply_streaming;
    } else if (p.b.row_step == 1 && p.rows >= 2 * LANES && p.rows <= TURNED_ROWS &&
               p.columns >= 4 * p.rows && p.depth <= TURNED_BYTES / ELEMENT_BYTES / p.rows) {
        method = multiply_transposed;
    }
    return multiply_by(api, p, method);
}

INLINE matrix matrix_of(const pyops_tensor *tensor) {
    return (matrix){tensor->data, tensor->strides[0], tensor->strides[1]};
}

int TYPED(pyops_multiply)(const pyops_api *api, const pyops_tensor *a, const pyops_tensor *b,
                          const element *row, element *c) {
    return multiply(api, (product){a->sizes[0], b->sizes[1], a->sizes[1], matrix_of(a),
                                   matrix_of(b), c, b->sizes[1], row, 0});
}
