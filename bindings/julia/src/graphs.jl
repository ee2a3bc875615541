"""
    CuPlus.capture(f, stream) -> Graph

Record, and do not run, the fills, `async` copies and launches that `f()` queues on `stream`. That is the
task's default stream meanwhile; arrays that were made on another need the `stream` keyword. Random fills
need a [`DeviceRNG`](@ref). If `f` throws, the capture is discarded.

The graph is for [`launch`](@ref). It keeps the memory and the modules that its work uses, even if they are freed.
"""
function capture(f, stream::Stream)::Graph
    check(C.cuplus_graph_begin(stream))
    try
        task_local_storage(f, LEASED_STREAM_KEY, stream)
    catch
        partial = Ref{C.cuplus_graph}()
        C.cuplus_graph_end(partial, stream) == C.CUPLUS_OK && C.cuplus_graph_destroy(partial[])
        rethrow()
    end
    return own(Graph(result(C.cuplus_graph, C.cuplus_graph_end, stream), stream, true))
end

"""
    CuPlus.launch(graph::Graph; stream)

Queue a graph's work, by default on the stream that it was captured from.
"""
function launch(graph::Graph; stream::Stream=unless_freed(graph.stream))
    return check(C.cuplus_graph_launch(graph, stream))
end
