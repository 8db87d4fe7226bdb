import dev.sinter.sql.Row;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Struct;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** JDBC, on the URL that is the program's argument. */
public class JdbcDriver extends Driver {
    /** A batch is slow in any driver, beside the other ways in. */
    private static final int MOST_INSERTED = 5_000;

    private final Connection connection;

    JdbcDriver(Connection connection) { this.connection = connection; }

    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            new JdbcDriver(connection).serve();
        }
    }

    @Override void run(String action, String sql, List<String> arguments) throws Exception {
        try (Statement statement = connection.createStatement()) {
            if (!statement.execute(sql)) return;
            if (action.equals("insert")) insert(statement.getResultSet());
            else add(statement.getResultSet());
        }
    }

    @Override long digestNested(Object value) throws Exception {
        if (value instanceof Array array) return digest(Arrays.asList((Object[]) array.getArray()));
        if (value instanceof Struct struct) return digest(Arrays.asList(struct.getAttributes()));
        Row row = (Row) value;
        long sum = 0;
        for (int i = 0; i < row.length(); i++) sum += digest(row.get(i));
        return sum;
    }

    private void add(ResultSet result) throws Exception {
        ResultSetMetaData columns = result.getMetaData();
        int[] types = new int[columns.getColumnCount() + 1];
        for (int i = 1; i < types.length; i++) types[i] = columns.getColumnType(i);
        for (; result.next(); rows++) {
            for (int i = 1; i < types.length; i++) checksum += digest(result, i, types[i]);
        }
    }

    private long digest(ResultSet result, int column, int type) throws Exception {
        return switch (type) {
            case Types.INTEGER -> result.getInt(column);
            case Types.BIGINT -> result.getLong(column);
            case Types.DOUBLE -> (long) result.getDouble(column);
            case Types.VARCHAR -> digest(result.getString(column));
            case Types.DECIMAL -> digest(result.getBigDecimal(column));
            case Types.DATE -> digest(result.getObject(column, LocalDate.class));
            case Types.TIMESTAMP -> digest(result.getObject(column, LocalDateTime.class));
            default -> digest(result.getObject(column));
        };
    }

    private void insert(ResultSet source) throws SQLException {
        int columns = source.getMetaData().getColumnCount();
        List<Object[]> fetched = new ArrayList<>();
        while (fetched.size() < MOST_INSERTED && source.next()) {
            Object[] values = new Object[columns];
            for (int i = 0; i < columns; i++) values[i] = source.getObject(i + 1);
            fetched.add(values);
        }
        source.close();
        boolean hasTransactions = connection.getMetaData().supportsTransactions();
        start = System.nanoTime();
        connection.setAutoCommit(!hasTransactions);
        try (PreparedStatement insert =
                connection.prepareStatement("INSERT INTO copied VALUES (?" + ", ?".repeat(columns - 1) + ")")) {
            for (Object[] values : fetched) {
                for (int i = 0; i < columns; i++) insert.setObject(i + 1, values[i]);
                insert.addBatch();
            }
            insert.executeBatch();
        }
        if (hasTransactions) connection.commit();
        connection.setAutoCommit(true);
    }
}
