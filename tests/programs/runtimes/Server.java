/** Works, with the faults that a JVM makes on purpose; given an argument, waits to be stopped. */
public class Server {
    static int lengthOf(String text) {
        try {
            return text.length();
        } catch (NullPointerException missing) {
            return 0;
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            System.out.println(ProcessHandle.current().pid());
            Thread.sleep(Long.MAX_VALUE);
        }
        long total = 0;
        for (int i = 0; i < 2000000; i++) {
            total += lengthOf(i % 100000 == 99999 ? null : "order");
        }
        System.gc();
        System.exit(total > 0 ? 0 : 1);
    }
}
