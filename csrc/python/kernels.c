/* Python callables that run kernels. */
#include "extension.h"

#include <stdlib.h>

typedef struct {
    const pyops_tensor *tensors[2 * PYOPS_MAX_ARGUMENTS];
    ext_literal literals[2 * PYOPS_MAX_ARGUMENTS];
    Py_ssize_t count;
    int64_t work; /* an upper bound on the broadcast size, which saturates */
    bool is_batched;
    bool is_elsewhere; /* than on the CPU or the meta device */
} call_arguments;

static void let_go(call_arguments *call) {
    for (Py_ssize_t i = 0; i < call->count; i++) ext_let_go(call->tensors[i], &call->literals[i]);
}

static bool acquire(call_arguments *call, PyObject *const *args, Py_ssize_t count,
                    const char *name) {
    call->work = 1;
    call->is_batched = call->is_elsewhere = false;
    for (call->count = 0; call->count < count; call->count++) {
        const Py_ssize_t i = call->count;
        if (!ext_acquire(args[i], &call->literals[i], &call->tensors[i], name)) {
            let_go(call);
            return false;
        }
        call->is_batched |= pyops_batch_of(call->tensors[i]) != NULL;
        call->is_elsewhere |= call->tensors[i] && call->tensors[i]->device > PYOPS_META;
        if (call->tensors[i] && call->tensors[i]->numel)
            call->work = PYOPS_MIN(EXT_BRIEF_WORK,
                                   call->work * PYOPS_MIN(EXT_BRIEF_WORK, call->tensors[i]->numel));
        else if (call->tensors[i])
            call->work = EXT_BRIEF_WORK; /* an empty input says nothing of the output's size */
    }
    return true;
}

/* The one way from a kernel or a copy to the rules of vmap: rule(first, arguments). */
static PyObject *hand_over(call_arguments *call, PyObject *rule, PyObject *first,
                           PyObject *const *args, Py_ssize_t count) {
    let_go(call);
    if (!rule) return PyErr_Format(PyExc_RuntimeError, "the rules for this call are not loaded");
    PyObject *arguments = ext_tuple_of_objects(args, count);
    PyObject *result =
        arguments ? PyObject_CallFunctionObjArgs(rule, first, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    return result;
}

static PyObject *wrap_output(pyops_tensor *output) {
    return output ? ext_wrap(output, NULL) : Py_NewRef(Py_None);
}

static PyObject *wrap_outputs(pyops_tensor **outputs, int count) {
    if (count == 1) return wrap_output(outputs[0]);
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; i < count; i++) {
        if (!tuple) {
            pyops_release(outputs[i]);
            continue;
        }
        PyObject *output = wrap_output(outputs[i]);
        if (!output || PyTuple_SetItem(tuple, i, output)) Py_CLEAR(tuple);
    }
    return tuple;
}

/* The examples of vmap take the generated kernel, since only that knows to skip their dimensions.
 */
static bool may_have_own_kernel(const pyops_kernel *kernel, const call_arguments *call) {
    if (kernel->kind == PYOPS_NATIVE) return true;
    for (Py_ssize_t i = 0; i < call->count; i++)
        if (call->tensors[i] && call->tensors[i]->batch_ndim) return false;
    return kernel->dispatches;
}

/* The arguments after the parameters are outputs to fill, shapes, or the tensor to update. */
static bool prepare_writes(call_arguments *call, PyObject *const *args, Py_ssize_t first) {
    for (Py_ssize_t i = first; i < call->count; i++)
        if (call->tensors[i] && !ext_prepare_write(args[i], call->tensors[i])) {
            let_go(call);
            return false;
        }
    return true;
}

/* kernel(*arguments) returns new outputs. A pointwise kernel(*arguments, *outputs) fills them. */
static EXT_FUNCTION(call_kernel) {
    const pyops_kernel *kernel = PyLong_AsVoidPtr(self);
    const int given = kernel->parameter_count, produced = kernel->output_count;
    const bool fills = (kernel->kind == PYOPS_POINTWISE || kernel->keeps_layout) && count > given;
    const bool takes_shapes = kernel->kind == PYOPS_NATIVE && !kernel->core.dims;
    if (!ext_expect(count, given + (fills || takes_shapes ? produced : 0))) return NULL;
    for (int i = 0; fills && i < produced; i++)
        if (!ext_unwrap(args[given + i])) return NULL;
    for (Py_ssize_t i = given; i < count; i++)
        if (!ext_own_memory(args[i])) return NULL;

    call_arguments call;
    if (!acquire(&call, args, count, kernel->name)) return NULL;
    if (call.is_batched) return hand_over(&call, ext.call_batched, self, args, count);
    if (!prepare_writes(&call, args, given)) return NULL;
    if (call.is_elsewhere && may_have_own_kernel(kernel, &call)) {
        PyObject *result = ext_run_own_kernel(self, args, call.tensors, count);
        if (result != Py_NotImplemented) {
            let_go(&call);
            return result;
        }
        Py_DECREF(result);
    }
    pyops_tensor *outputs[PYOPS_MAX_ARGUMENTS];
    for (int i = 0; i < produced; i++)
        outputs[i] = fills ? (pyops_tensor *)call.tensors[given + i] : NULL;
    /* The sizes of the arguments do not bound the work of the other kinds. */
    const bool is_bounded = kernel->kind != PYOPS_NATIVE && kernel->kind != PYOPS_PIPELINE;
    const bool brief = call.work < EXT_BRIEF_WORK && is_bounded && !call.is_elsewhere;
    PyThreadState *thread = brief ? NULL : PyEval_SaveThread();
    const int status = pyops_call(kernel, call.tensors, outputs);
    if (thread) PyEval_RestoreThread(thread);
    let_go(&call);
    if (status) return ext_raise(kernel->name);
    return fills ? Py_NewRef(Py_None) : wrap_outputs(outputs, produced);
}

/* bind(address of a pyops_kernel) */
EXT_FUNCTION(ext_bind) {
    static PyMethodDef method = EXT_METHOD("kernel", call_kernel);
    if (!ext_expect(count, 1)) return NULL;
    if (!PyLong_AsVoidPtr(args[0]))
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "the kernel is missing");
    return PyCFunction_NewEx(&method, args[0], NULL);
}

/* copy(operator name, destination, tensor or number, may the destination overlap itself) */
EXT_FUNCTION(ext_copy) {
    if (!ext_expect(count, 4) || !ext_unwrap(args[1]) || !ext_own_memory(args[1])) return NULL;
    const char *name = PyUnicode_AsUTF8AndSize(args[0], NULL);
    call_arguments call;
    if (!name || !acquire(&call, args + 1, 2, name)) return NULL;
    if (call.is_batched) return hand_over(&call, ext.copy_batched, args[0], args + 1, 3);
    if (!ext_prepare_write(args[1], call.tensors[0])) {
        let_go(&call);
        return NULL;
    }
    PyThreadState *thread =
        call.work < EXT_BRIEF_WORK && !call.is_elsewhere ? NULL : PyEval_SaveThread();
    const int status = call.tensors[1]
                           ? pyops_copy(call.tensors[0], call.tensors[1], args[3] == Py_True)
                           : pyops_fail(PYOPS_RUNTIME_ERROR, "cannot copy None");
    if (thread) PyEval_RestoreThread(thread);
    let_go(&call);
    return status ? ext_raise(name) : Py_NewRef(Py_None);
}

/* An exception stays with the thread, where ext_raise finds it. */
int ext_load_kernel(int device, const pyops_launch *launch, const uint8_t *request, int length,
                    void **kernel) {
    const PyGILState_STATE state = PyGILState_Ensure();
    const unsigned long long address = launch ? (uintptr_t)launch->kernel : 0;
    PyObject *result =
        PyObject_CallFunction(ext.load_kernel, "iKiy#", device, address,
                              launch ? launch->common : 0, request, (Py_ssize_t)length);
    *kernel = result ? PyLong_AsVoidPtr(result) : NULL;
    Py_XDECREF(result);
    const bool failed = PyErr_Occurred();
    PyGILState_Release(state);
    return failed ? pyops_fail(PYOPS_RUNTIME_ERROR, "the kernel could not be loaded") : PYOPS_OK;
}

static bool handler_has_raised(void) {
    const PyGILState_STATE state = PyGILState_Ensure();
    const bool has_raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return has_raised;
}

/* watch_signals(identifier of the main thread) */
EXT_FUNCTION(ext_watch_signals) {
    if (!ext_expect(count, 1)) return NULL;
    const unsigned long thread = PyLong_AsUnsignedLong(args[0]);
    if (PyErr_Occurred()) return NULL;
    pyops_set_signal_check(handler_has_raised, thread);
    Py_RETURN_NONE;
}
