// Streams, events and graphs. All work is done at once and in order, so nothing is ever waited for.
#include "null.h"

// Its address stays valid, as a stream or an event may still point at it.
struct Graph {
  bool is_capturing;
  size_t count;
  Work** nodes;
  // In a graph that is ready to launch: the node that each is a copy of.
  Work** originals;
};
// An event carries a capture from one stream to another.
typedef struct { Graph* capture; unsigned flags; int priority; } Stream, Event;

static Stream* stream_of(hipStream_t handle) {
  static _Thread_local Stream own;
  // The null, legacy and per-thread streams are small numbers.
  return (uintptr_t)handle < 16 ? &own : (Stream*)handle;
}

static Graph* capture_of(const Stream* stream) {
  return stream->capture && stream->capture->is_capturing ? stream->capture : NULL;
}

static Work* append(Graph* graph, Work work, Work* original) {
  Work* node = memcpy(malloc(sizeof work), &work, sizeof work);
  lock();
  graph->nodes = realloc(graph->nodes, (graph->count + 1) * sizeof node);
  graph->originals = realloc(graph->originals, (graph->count + 1) * sizeof node);
  graph->nodes[graph->count] = node, graph->originals[graph->count++] = original;
  unlock();
  return node;
}

static Graph* copy_of_graph(const Graph* graph) {
  Graph* copy = calloc(1, sizeof *copy);
  for (size_t i = 0; i < graph->count; ++i) append(copy, *graph->nodes[i], graph->nodes[i]);
  return copy;
}

static void perform(const Work* work) {
  if (work->is_off) return;
  if (work->type == hipGraphNodeTypeKernel) note_launch(work);
  if (work->type == hipGraphNodeTypeMemcpy || work->type == hipGraphNodeTypeMemset) change_memory(work);
  if (work->type == hipGraphNodeTypeHost) work->host.fn(work->host.userData);
  for (size_t i = 0; work->child && i < work->child->count; ++i) perform(work->child->nodes[i]);
}

hipError_t submit(Work work, hipStream_t stream) {
  Graph* capture = capture_of(stream_of(stream));
  if (capture && work.child) work.child = copy_of_graph(work.child);
  capture ? (void)append(capture, work, NULL) : perform(&work);
  return hipSuccess;
}

CALL(hipStreamCreateWithPriority, Stream** made, unsigned flags, int priority) {
  Stream stream = {NULL, flags, priority};
  return ANSWER(made, memcpy(malloc(sizeof stream), &stream, sizeof stream));
}
CALL(hipStreamCreateWithFlags, Stream** made, unsigned flags) { return our_hipStreamCreateWithPriority(made, flags, 0); }
CALL(hipStreamCreate, Stream** made) { return our_hipStreamCreateWithPriority(made, 0, 0); }
CALL(hipExtStreamCreateWithCUMask, Stream** made) { return our_hipStreamCreate(made); }
CALL(hipStreamDestroy, hipStream_t stream) { return free((uintptr_t)stream < 16 ? NULL : stream), hipSuccess; }
CALL(hipStreamGetFlags, hipStream_t stream, unsigned* flags) { return ANSWER(flags, stream_of(stream)->flags); }
CALL(hipStreamGetPriority, hipStream_t stream, int* priority) { return ANSWER(priority, stream_of(stream)->priority); }
CALL(hipStreamGetDevice, hipStream_t, int* index) { return ANSWER(index, 0); }
CALL_OF(int, hipGetStreamDeviceId, void) { return 0; }
CALL(hipDeviceGetStreamPriorityRange, int* least, int* greatest) {
  if (least) *least = 1;
  if (greatest) *greatest = -1;
  return hipSuccess;
}
CALL(hipLaunchHostFunc, hipStream_t on, hipHostFn_t function, void* value) {
  return submit((Work){hipGraphNodeTypeHost, .host = {function, value}}, on);
}
CALL(hipStreamAddCallback, hipStream_t on, hipStreamCallback_t function, void* value) {
  return function(on, hipSuccess, value), hipSuccess;
}

CALL(hipEventCreate, Event** made) { return ANSWER(made, calloc(1, sizeof(Event))); }
CALL(hipEventCreateWithFlags, Event** made) { return our_hipEventCreate(made); }
CALL(hipEventDestroy, Event* event) { return free(event), hipSuccess; }
CALL(hipEventRecord, Event* event, hipStream_t on) {
  return event ? ANSWER(&event->capture, capture_of(stream_of(on))) : failed(hipErrorInvalidValue);
}
CALL(hipEventRecordWithFlags, Event* event, hipStream_t on) { return our_hipEventRecord(event, on); }
CALL(hipStreamWaitEvent, hipStream_t on, Event* event) {
  if (event && capture_of(event)) stream_of(on)->capture = event->capture;
  return hipSuccess;
}
CALL(hipEventElapsedTime, float* milliseconds) { return ANSWER(milliseconds, 1); }

CALL(hipGraphCreate, Graph** made) { return ANSWER(made, calloc(1, sizeof(Graph))); }
CALL(hipStreamBeginCaptureToGraph, hipStream_t on, Graph* graph) {
  graph->is_capturing = true;
  return ANSWER(&stream_of(on)->capture, graph);
}
CALL(hipStreamBeginCapture, hipStream_t on) { return our_hipStreamBeginCaptureToGraph(on, calloc(1, sizeof(Graph))); }
CALL(hipStreamEndCapture, hipStream_t on, Graph** made) {
  Graph* graph = capture_of(stream_of(on));
  if (!graph) return failed(hipErrorInvalidValue);
  graph->is_capturing = false;
  return ANSWER(made, graph);
}
CALL(hipStreamIsCapturing, hipStream_t on, hipStreamCaptureStatus* status) {
  return ANSWER(status, capture_of(stream_of(on)) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone);
}
CALL(hipStreamGetCaptureInfo, hipStream_t on, hipStreamCaptureStatus* status, unsigned long long* id) {
  if (id) *id = (uintptr_t)capture_of(stream_of(on));
  return our_hipStreamIsCapturing(on, status);
}

CALL(hipGraphClone, Graph** made, Graph* graph) { return ANSWER(made, copy_of_graph(graph)); }
CALL(hipGraphInstantiate, Graph** made, Graph* graph) { return ANSWER(made, copy_of_graph(graph)); }
CALL(hipGraphInstantiateWithFlags, Graph** made, Graph* graph) { return ANSWER(made, copy_of_graph(graph)); }
CALL(hipGraphLaunch, Graph* graph, hipStream_t on) { return submit((Work){hipGraphNodeTypeGraph, .child = graph}, on); }
CALL(hipGraphDestroy, Graph* graph) {
  if (!graph) return failed(hipErrorInvalidValue);
  for (size_t i = 0; i < graph->count; ++i) free(graph->nodes[i]);
  free(graph->nodes), free(graph->originals);
  return ANSWER(graph, (Graph){});
}
CALL(hipGraphExecDestroy, Graph* graph) { return our_hipGraphDestroy(graph); }
CALL(hipGraphExecUpdate, Graph* ready, Graph* graph, Work**, hipGraphExecUpdateResult* result) {
  for (size_t i = 0; ready->count == graph->count && i < graph->count; ++i) *ready->nodes[i] = *graph->nodes[i];
  *result = ready->count == graph->count ? hipGraphExecUpdateSuccess : hipGraphExecUpdateErrorTopologyChanged;
  return *result ? failed(hipErrorGraphExecUpdateFailure) : hipSuccess;
}

#define NEW_NODE Work **node, Graph *graph, void *, size_t
#define ADD(...) ANSWER(node, append(graph, __VA_ARGS__, NULL))
CALL(hipGraphAddKernelNode, NEW_NODE, hipKernelNodeParams* values) {
  return ADD(launch_of(*values, __builtin_return_address(0)));
}
CALL(hipGraphAddMemcpyNode1D, NEW_NODE, void* to, void* from, size_t size) {
  return ADD(copy_of(to, 0, from, 0, size, 1));
}
CALL(hipGraphAddMemcpyNode, NEW_NODE, hipMemcpy3DParms* p) {
  Stream stream = {&(Graph){.is_capturing = true}};
  hipError_t error = hipMemcpy3DAsync(p, (hipStream_t)&stream);
  return error ?: ADD((Work){hipGraphNodeTypeMemcpy, .child = copy_of_graph(stream.capture)});
}
CALL(hipGraphAddMemsetNode, NEW_NODE, hipMemsetParams* p) {
  return ADD(fill_of(p->dst, p->pitch, p->value, p->elementSize, p->width, p->height));
}
CALL(hipGraphAddHostNode, NEW_NODE, hipHostNodeParams* p) { return ADD((Work){hipGraphNodeTypeHost, .host = *p}); }
CALL(hipGraphAddChildGraphNode, NEW_NODE, Graph* child) {
  return ADD((Work){hipGraphNodeTypeGraph, .child = copy_of_graph(child)});
}
CALL(hipGraphAddEmptyNode, NEW_NODE) { return ADD((Work){hipGraphNodeTypeEmpty}); }
CALL(hipGraphAddEventRecordNode, NEW_NODE) { return ADD((Work){hipGraphNodeTypeEventRecord}); }
CALL(hipGraphAddEventWaitNode, NEW_NODE) { return ADD((Work){hipGraphNodeTypeWaitEvent}); }

CALL(hipGraphGetNodes, Graph* graph, Work** nodes, size_t* count) {
  for (size_t i = 0; nodes && i < *count; ++i) nodes[i] = i < graph->count ? graph->nodes[i] : NULL;
  return ANSWER(count, nodes && *count < graph->count ? *count : graph->count);
}
CALL(hipGraphNodeGetType, Work* node, hipGraphNodeType* type) { return ANSWER(type, node->type); }
CALL(hipGraphKernelNodeGetParams, Work* node, hipKernelNodeParams* values) {
  return ANSWER(values, node->launch.values);
}
CALL(hipGraphKernelNodeSetParams, Work* node, hipKernelNodeParams* values) {
  return ANSWER(node, launch_of(*values, __builtin_return_address(0)));
}

static Work* copy_in(Graph* ready, Work* node) {
  for (size_t i = 0; i < ready->count; ++i)
    if (ready->originals[i] == node) return ready->nodes[i];
  return NULL;
}
CALL(hipGraphExecKernelNodeSetParams, Graph* ready, Work* node, hipKernelNodeParams* values) {
  return ANSWER(copy_in(ready, node), launch_of(*values, __builtin_return_address(0)));
}
CALL(hipGraphNodeSetEnabled, Graph* ready, Work* node, unsigned is_on) {
  return copy_in(ready, node) ? ANSWER(&copy_in(ready, node)->is_off, !is_on) : failed(hipErrorInvalidValue);
}

SUCCEEDS(hipEventQuery)
SUCCEEDS(hipEventSynchronize)
SUCCEEDS(hipGraphAddDependencies)
SUCCEEDS(hipGraphUpload)
SUCCEEDS(hipStreamQuery)
SUCCEEDS(hipStreamSynchronize)
SUCCEEDS(hipThreadExchangeStreamCaptureMode)
