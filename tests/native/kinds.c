/* Calls an operator of each kind and its gradient, with no Python, and prints what they give. */
#include <pyops.h>
#include <pyops_kinds.h>

#include <stdio.h>
#include <stdlib.h>

static pyops_ndarray y, grad_x, grad_w;

static void check(int status) {
    if (!status) return;
    fprintf(stderr, "%s\n", pyops_last_error());
    exit(1);
}

static void print(pyops_ndarray *array) {
    int64_t count = 1;
    for (int d = 0; d < array->ndim; d++) count *= array->sizes[d];
    for (int64_t i = 0; i < count; i++) printf("%.17g ", ((double *)array->data)[i]);
    printf("\n");
    pyops_free(array);
}

/* With the result as its own gradient, these are the slopes of half its sum of squares. */
#define BOTH(name, ...)                                                                            \
    check(kinds_op_##name(__VA_ARGS__, &y));                                                       \
    check(kinds_grad_##name(__VA_ARGS__, &y, &grad_x, &grad_w));                                   \
    print(&y), print(&grad_x), print(&grad_w)

int main(void) {
    double xs[12], ws[4];
    for (int i = 0; i < 12; i++) xs[i] = (i * 7 % 12 - 5) / 8.0;
    for (int i = 0; i < 4; i++) ws[i] = (i + 1) / 4.0;
    const int64_t sizes[] = {3, 4}, dim = 0;
    const pyops_ndarray x = {.data = xs, .dtype = PYOPS_FLOAT64, .ndim = 2, .sizes = sizes};
    const pyops_ndarray w = {.data = ws, .dtype = PYOPS_FLOAT64, .ndim = 1, .sizes = sizes + 1};

    pyops_use_threads(2);
    BOTH(gated, &x, &w, "tanh", NULL);
    BOTH(length, &x, &w, &dim, 1, false);
    BOTH(running, &x, &w, dim);
    BOTH(centred, &x, &w, dim);
    BOTH(smear, &x, &w);

    check(pyops_op_exp(&w, &y));
    print(&y);
    printf("%d ", kinds_op_gated(&x, NULL, "tanh", NULL, &y));
    printf("%s\n", pyops_last_error());
    return 0;
}
