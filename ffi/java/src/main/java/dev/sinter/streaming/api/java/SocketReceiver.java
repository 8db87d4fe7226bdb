package dev.sinter.streaming.api.java;

import dev.sinter.storage.StorageLevel;
import dev.sinter.streaming.receiver.Receiver;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.channels.Channels;
import java.nio.charset.StandardCharsets;

/** Lines of UTF-8 from a TCP connection, which is opened again whenever it ends. */
final class SocketReceiver extends Receiver<String> {
    private final String host;
    private final int port;
    private transient volatile Thread reader;

    SocketReceiver(String host, int port, StorageLevel level) {
        super(level);
        this.host = host;
        this.port = port;
    }

    @Override public void onStart() {
        reader = new Thread(this::receive, "sinter-socket");
        reader.setDaemon(true);
        reader.start();
    }

    /** An interrupt closes the channel. */
    @Override public void onStop() { reader.interrupt(); }

    private void receive() {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(
                Channels.newInputStream(
                        java.nio.channels.SocketChannel.open(new java.net.InetSocketAddress(host, port))),
                StandardCharsets.UTF_8))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) store(line);
            restart("The connection has ended.");
        } catch (IOException | java.nio.channels.UnresolvedAddressException e) {
            if (!isStopped()) restart("Reading from " + host + ":" + port + " failed.", e);
        }
    }
}
