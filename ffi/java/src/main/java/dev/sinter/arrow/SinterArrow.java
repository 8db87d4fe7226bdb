package dev.sinter.arrow;

import dev.sinter.internal.Frame;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Row;
import dev.sinter.sql.SparkSession;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Arrow batches in and out. It needs {@code org.apache.arrow:arrow-c-data} and an allocator, which Sinter does not bring along. */
public final class SinterArrow {
    private SinterArrow() {}

    /** Runs the query as the reader is read. Closing the reader ends it. */
    public static ArrowReader toArrow(Dataset<?> dataset, BufferAllocator allocator) {
        try (ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator)) {
            dataset.sparkSession().engine().ask("arrow.export", stream.memoryAddress(), dataset.frame());
            return Data.importArrayStream(allocator, stream);
        }
    }

    /** Copies all that is left in the reader, and closes it. */
    public static Dataset<Row> fromArrow(SparkSession session, ArrowReader reader, BufferAllocator allocator) {
        try (ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator)) {
            Data.exportArrayStream(allocator, reader, stream);
            try {
                return session.rowsOf(Frame.make(session.engine(), "arrow.import", stream.memoryAddress()));
            } finally {
                if (stream.snapshot().release != 0) stream.release();
            }
        }
    }
}
