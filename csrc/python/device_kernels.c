/* Runs the kernel that `dispatch`, or a back end, gives an operator on a device: a source file or a
 * Python function. The shape and dtype rules are still the entry's own, and so is the gradient. */
#include "extension.h"

enum { MOST_VALUES = 2 * PYOPS_MAX_ARGUMENTS };
/* The items of what the handler `own_kernel` gives. */
enum { OWN_DEVICE, OWN_FUNCTION, OWN_SOURCE, OWN_THREADS };

typedef struct {
    const pyops_kernel *kernel;
    const pyops_tensor *const *arguments;
    int count, device, common;
    const pyops_tensor *const *targets; /* outputs to fill, or the operand to update; or NULL */
    bool updates;
    pyops_tensor *models[PYOPS_MAX_ARGUMENTS]; /* the results, on the meta device */
    PyObject *values[MOST_VALUES];             /* the kernel's arguments, and then its results */
} own_call;

static bool is_real(const pyops_tensor *argument) { return argument && !argument->literal; }

/* A 0-dim CPU tensor has no say. */
static int find_device(own_call *call) {
    call->device = -1;
    for (int i = 0; i < call->count; i++) {
        const pyops_tensor *each = call->arguments[i];
        if (!is_real(each) || (each->device == PYOPS_CPU && !each->ndim)) continue;
        if (call->device >= 0 && each->device != call->device)
            return pyops_refuse_devices(call->device, each->device);
        call->device = each->device;
    }
    return PYOPS_OK;
}

/* Runs the entry's rules on the meta device, once for the results and once for outputs to fill. */
static int find_models(own_call *call, bool fills) {
    const pyops_tensor *metas[MOST_VALUES];
    int made = 0, status = PYOPS_OK;
    for (; made < call->count && !status; made++) {
        const pyops_tensor *each = metas[made] = call->arguments[made];
        if (!is_real(each)) continue;
        int first = 0;
        while (call->arguments[first] != each) first++;
        metas[made] = first < made ? pyops_retain(metas[first]) : pyops_meta_like(each);
        if (!metas[made]) status = pyops_error_status();
    }
    if (!status) status = pyops_call(call->kernel, metas, call->models);
    if (!status && fills)
        status =
            pyops_call(call->kernel, metas, (pyops_tensor **)metas + call->kernel->parameter_count);
    while (made--)
        if (is_real(metas[made])) pyops_release(metas[made]);
    return status;
}

static int prepare_targets(const own_call *call) {
    for (int i = 0; call->targets && i < call->kernel->output_count; i++) {
        const pyops_tensor *target = call->targets[i];
        PYOPS_TRY(pyops_check_device(call->device, target));
        PYOPS_TRY(pyops_check_writable(target, false));
        if (call->updates) pyops_mark_written(target);
    }
    return PYOPS_OK;
}

static pyops_tensor *copied(const pyops_tensor *from, int dtype, int device) {
    pyops_tensor *copy = pyops_empty(from->ndim, from->sizes, NULL, dtype, device);
    if (!copy || !pyops_copy(copy, from, false)) return copy;
    pyops_release(copy);
    return NULL;
}

/* It has nothing of vmap's, and can be given fields of its own. */
static pyops_tensor *plain_view(const pyops_tensor *t) {
    return pyops_view(t, t->ndim, t->sizes, t->strides, t->offset, t->dtype);
}

static pyops_tensor *staged_operand(const own_call *call, int i) {
    const pyops_tensor *given = call->arguments[i];
    const int dtype = call->kernel->parameters[i].promotes ? call->common : given->dtype;
    const bool is_overwritten = call->updates && i && pyops_may_overlap(given, call->targets[0]);
    if (given->dtype != dtype || given->device != call->device || is_overwritten)
        return copied(given, dtype, call->device);
    pyops_tensor *view = plain_view(given);
    if (view && call->updates && !i) view->disposable = given->disposable;
    return view;
}

static PyObject *value_of(const own_call *call, int i, PyObject *given, PyObject *own) {
    const int role = call->kernel->parameters[i].role, kind = pyops_dtypes[call->common].kind;
    if (role == PYOPS_ROLE_DEVICE) return Py_NewRef(PyTuple_GetItem(own, OWN_DEVICE));
    if (given == Py_None) return Py_NewRef(given);
    if (role == PYOPS_ROLE_OPERAND) return ext_wrap(staged_operand(call, i), call->kernel->name);
    if (role == PYOPS_ROLE_DTYPE)
        return Py_XNewRef(
            PyTuple_GetItem(ext.dtypes, pyops_literal_value(call->arguments[i]).integer));
    if (role != PYOPS_ROLE_SCALAR) return Py_NewRef(given);
    if (kind == PYOPS_KIND_COMPLEX) return EXT_CALL((PyObject *)&PyComplex_Type, given);
    return kind == PYOPS_KIND_FLOATING ? PyNumber_Float(given) : PyNumber_Long(given);
}

/* Gives every operand the whole batch: all its dimensions but those of a core signature. */
static int expand_operands(own_call *call) {
    const pyops_kernel *kernel = call->kernel;
    int64_t sizes[2 * PYOPS_MAX_DIMS], strides[2 * PYOPS_MAX_DIMS];
    int outer[PYOPS_MAX_ARGUMENTS], ndim = 0;
    const int32_t *core = kernel->core.dims;
    for (int i = 0; i < kernel->parameter_count; i++) {
        outer[i] = -1;
        if (kernel->parameters[i].role != PYOPS_ROLE_OPERAND) continue;
        const pyops_tensor *operand = call->arguments[i];
        if (operand) outer[i] = operand->ndim - (core ? *core : 0);
        if (operand) PYOPS_TRY(pyops_broadcast(&ndim, sizes, outer[i], operand->sizes));
        if (core) core += 1 + *core;
    }
    for (int i = 0; i < kernel->parameter_count; i++) {
        if (outer[i] < 0) continue;
        const pyops_tensor *t = ext_unwrap(call->values[i]);
        const int added = ndim - outer[i];
        for (int d = -added; d < t->ndim; d++) {
            if (d >= outer[i]) sizes[added + d] = t->sizes[d];
            strides[added + d] = d >= 0 && t->sizes[d] == sizes[added + d] ? t->strides[d] : 0;
        }
        pyops_tensor *view = pyops_view(t, added + t->ndim, sizes, strides, t->offset, t->dtype);
        if (!view) return pyops_error_status();
        ext_replace_tensor((ext_tensor *)call->values[i], view);
    }
    return PYOPS_OK;
}

static bool launch(const char *name, int device, PyObject *source, int common, PyObject *threads,
                   PyObject *const *values, Py_ssize_t count) {
    pyops_source_launch launch = {.common = common, .count = (int)count};
    if (!PyLong_Check(threads))
        return PyErr_Format(PyExc_TypeError, "%s(): `threads` must be an integer, not %R", name,
                            threads);
    if (!ext_read_int(source, &launch.source) || !ext_read_int(threads, &launch.threads))
        return false;
    if (launch.threads < 0)
        return PyErr_Format(PyExc_ValueError, "a kernel cannot have %R threads", threads);
    if (count > MOST_VALUES)
        return PyErr_Format(PyExc_TypeError, "%s(): a kernel takes at most %d arguments, not %zd",
                            name, MOST_VALUES, count);
    const pyops_tensor *tensors[MOST_VALUES];
    ext_literal literals[MOST_VALUES];
    int taken = 0;
    bool is_ready = true;
    while (is_ready && taken < count) {
        is_ready = ext_acquire(values[taken], &literals[taken], &tensors[taken], name);
        if (is_ready && tensors[taken++]) is_ready = ext_require_elements(tensors[taken - 1]);
    }
    int status = PYOPS_OK;
    if (is_ready && launch.threads) {
        pyops_backend *backend = pyops_backends[device];
        launch.arguments = tensors;
        PyThreadState *thread = PyEval_SaveThread();
        status = backend->source ? backend->source(backend, &launch) : pyops_refuse_launch(device);
        PyEval_RestoreThread(thread);
    }
    while (taken--) ext_let_go(tensors[taken], &literals[taken]);
    if (status) ext_raise(name);
    return is_ready && !status;
}

/* launch(name, device, number of the source, dtype, threads, *values) */
EXT_FUNCTION(ext_launch) {
    int device = PYOPS_CPU, common = PYOPS_FLOAT32;
    if (count < 5 && !ext_expect(count, 5)) return NULL;
    const char *name = PyUnicode_AsUTF8AndSize(args[0], NULL);
    if (!name || !ext_read_device(args[1], &device) || !ext_read_dtype(args[3], &common))
        return NULL;
    return launch(name, device, args[2], common, args[4], args + 5, count - 5) ? Py_NewRef(Py_None)
                                                                               : NULL;
}

static bool run_source(own_call *call, PyObject *own) {
    const pyops_kernel *kernel = call->kernel;
    const int given = kernel->parameter_count, count = given + kernel->output_count;
    const bool has_batch =
        kernel->kind == PYOPS_NATIVE ? kernel->core.dims != NULL : kernel->kind != PYOPS_PIPELINE;
    if (has_batch && expand_operands(call)) return ext_raise(kernel->name);
    for (int i = given; i < count; i++) {
        const pyops_tensor *model = call->models[i - given];
        call->values[i] =
            call->updates
                ? Py_NewRef(call->values[0])
                : ext_wrap(pyops_empty(model->ndim, model->sizes, NULL, model->dtype, call->device),
                           kernel->name);
        if (!call->values[i]) return false;
    }
    PyObject *passed[MOST_VALUES], *rule = PyTuple_GetItem(own, OWN_THREADS);
    int passed_count = 0;
    for (int i = 0; i < count; i++) {
        const int role = i < given ? kernel->parameters[i].role : PYOPS_ROLE_OPERAND;
        if (role != PYOPS_ROLE_DTYPE && role != PYOPS_ROLE_DEVICE)
            passed[passed_count++] = call->values[i];
    }
    PyObject *threads = rule == Py_None ? PyLong_FromLongLong(call->models[0]->numel)
                                        : ext_call(rule, call->values, count);
    const bool has_run =
        threads && launch(kernel->name, call->device, PyTuple_GetItem(own, OWN_SOURCE),
                          call->common, threads, passed, passed_count);
    Py_XDECREF(threads);
    return has_run;
}

static bool is_taken(const own_call *call, const pyops_tensor *result, int output) {
    for (int i = 0; i < call->count; i++)
        if (call->arguments[i] && call->arguments[i]->storage == result->storage) return true;
    for (int i = 0; i < output; i++)
        if (ext_unwrap(call->values[call->kernel->parameter_count + i])->storage == result->storage)
            return true;
    return false;
}

/* Makes it as a kernel's would be: in the rule's dtype, contiguous, and in memory of its own. */
static PyObject *as_result(const own_call *call, PyObject *given, int output) {
    const pyops_tensor *model = call->models[output];
    const pyops_tensor *t = ext_is_tensor(given) ? ext_unwrap(given) : NULL;
    if (!t || t->device != call->device || !pyops_has_shape(t, model->ndim, model->sizes)) {
        PyObject *found = t ? PyUnicode_FromFormat("one of shape %s on %s",
                                                   pyops_shape_text(t->ndim, t->sizes).text,
                                                   pyops_backends[t->device]->name)
                            : PyType_GetName(Py_TYPE(given));
        if (found)
            PyErr_Format(
                PyExc_RuntimeError,
                "%s(): the kernel for %s must give a tensor of shape %s there, and gave %U",
                call->kernel->name, pyops_backends[call->device]->name,
                pyops_shape_text(model->ndim, model->sizes).text, found);
        Py_XDECREF(found);
        return NULL;
    }
    if (!ext_require_elements(t)) return NULL;
    const bool is_fresh = t->storage && !t->storage->read_only && !is_taken(call, t, output);
    return ext_wrap(is_fresh && t->dtype == model->dtype && t->contiguous
                        ? plain_view(t)
                        : copied(t, model->dtype, call->device),
                    call->kernel->name);
}

static bool run_function(own_call *call, PyObject *function) {
    const int given = call->kernel->parameter_count, count = call->kernel->output_count;
    PyObject *results = ext_call(function, call->values, given);
    if (!results) return false;
    bool is_right = count == 1 || ((PyTuple_Check(results) || PyList_Check(results)) &&
                                   Py_SIZE(results) == count);
    if (!is_right)
        PyErr_Format(PyExc_RuntimeError, "%s(): the kernel for %s must give %d tensors",
                     call->kernel->name, pyops_backends[call->device]->name, count);
    for (int i = 0; is_right && !call->updates && i < count; i++) {
        PyObject *result = count == 1 ? results : ext_item(results, i);
        is_right = result && (call->values[given + i] = as_result(call, result, i));
    }
    Py_DECREF(results);
    return is_right;
}

static PyObject *deliver(const own_call *call) {
    const int count = call->kernel->output_count;
    PyObject *const *results = call->values + call->kernel->parameter_count;
    if (call->updates) return ext_wrap(pyops_retain(call->targets[0]), NULL);
    for (int i = 0; i < count; i++) {
        pyops_tensor *result = ext_unwrap(results[i]);
        result->common_dtype = (uint8_t)call->common;
        if (call->targets && pyops_copy(call->targets[i], result, false))
            return ext_raise(call->kernel->name);
    }
    if (call->targets) Py_RETURN_NONE;
    return count == 1 ? Py_NewRef(results[0]) : ext_tuple_of_objects(results, count);
}

static PyObject *run(own_call *call, PyObject *const *args, PyObject *own) {
    const pyops_kernel *kernel = call->kernel;
    const int given = kernel->parameter_count;
    if (call->count > given && is_real(call->arguments[given])) {
        call->targets = call->arguments + given;
        call->updates = kernel->kind == PYOPS_NATIVE;
    }
    int status = find_models(call, call->targets && !call->updates);
    if (!status)
        status = own == Py_None ? pyops_refuse_launch(call->device) : prepare_targets(call);
    if (status) return ext_raise(kernel->name);
    call->common = call->updates ? call->targets[0]->dtype : call->models[0]->common_dtype;
    for (int i = 0; i < given; i++)
        if (!(call->values[i] = value_of(call, i, args[i], own))) return NULL;
    PyObject *function = PyTuple_GetItem(own, OWN_FUNCTION);
    const bool has_run = function == Py_None ? run_source(call, own) : run_function(call, function);
    return has_run ? deliver(call) : NULL;
}

PyObject *ext_run_own_kernel(PyObject *address, PyObject *const *args,
                             const pyops_tensor *const *arguments, Py_ssize_t count) {
    own_call call = {.kernel = PyLong_AsVoidPtr(address), .arguments = arguments};
    call.count = (int)count;
    if (find_device(&call)) return ext_raise(call.kernel->name);
    PyObject *own = PyObject_CallFunction(ext.own_kernel, "Oi", address, call.device);
    if (!own) return NULL;
    const bool is_generated = own == Py_None && call.kernel->kind != PYOPS_NATIVE;
    PyObject *result = is_generated ? Py_NewRef(Py_NotImplemented) : run(&call, args, own);
    for (int i = 0; i < MOST_VALUES; i++) Py_XDECREF(call.values[i]);
    for (int i = 0; i < call.kernel->output_count; i++) pyops_release(call.models[i]);
    Py_DECREF(own);
    return result;
}
