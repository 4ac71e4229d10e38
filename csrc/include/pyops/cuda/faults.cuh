/* A kernel never traps, which would end the context. It leaves a record, and the host raises that
 * at the next synchronisation. */
#ifndef PYOPS_CUDA_FAULTS_CUH
#define PYOPS_CUDA_FAULTS_CUH

static __attribute__((noinline, unused)) void pyops_record(pyops_cuda_reporter reporter, int status,
                                                           int faults, const char *message,
                                                           int64_t a = 0, int64_t b = 0,
                                                           int64_t c = 0) {
    if (atomicCAS(reporter.claimed, 0, 1)) return;
    pyops_cuda_fault *fault = reporter.fault;
    int length = 0;
    for (; message[length] && length < (int)sizeof fault->message - 1; length++)
        fault->message[length] = message[length];
    fault->message[length] = 0;
    fault->values[0] = a, fault->values[1] = b, fault->values[2] = c;
    fault->origin = reporter.origin;
    fault->status = status, fault->faults = faults;
}

inline void pyops_report(const pyops_cuda_reporter &reporter, int faults) {
    if (faults) pyops_record(reporter, PYOPS_OK, faults, "");
}

#endif
