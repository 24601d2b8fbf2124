using System.Runtime.InteropServices;

namespace Clrsight;

/// <summary>The calls and constants of Linux on x64. Nothing here needs marshalling.</summary>
internal static unsafe class Libc
{
    public const int CloseOnExec = 0x80000, NonBlocking = 0x800;
    public const int Interrupted = 4, InvalidArgument = 22;

    public static bool IsHere => OperatingSystem.IsLinux() && RuntimeInformation.ProcessArchitecture == Architecture.X64;

    public static int Errno => Marshal.GetLastPInvokeError();

    public static void Require()
    {
        if (!IsHere)
            throw new ProfilerException("The clrsight in this package runs only on Linux x64.");
    }

    public static ProfilerException Failure(string what, int errno, string remedy) =>
        new($"Cannot {what}: {Marshal.GetPInvokeErrorMessage(errno)}. {remedy}");

    /// <summary>The process's own, which is what the agent sees; the managed environment is a copy.</summary>
    public static string? Variable(ReadOnlySpan<byte> name)
    {
        fixed (byte* text = name)
            return Marshal.PtrToStringUTF8((nint)getenv(text)) is { Length: > 0 } value ? value : null;
    }

    public static string TemporaryFolder => Variable("TMPDIR\0"u8) ?? "/tmp";

    [DllImport("libc")] private static extern byte* getenv(byte* name);
    [DllImport("libc", SetLastError = true)] public static extern int open(byte* path, int flags, int mode);
    [DllImport("libc", SetLastError = true)] public static extern int mkostemp(byte* pattern, int flags);
    [DllImport("libc", SetLastError = true)] public static extern int memfd_create(byte* name, uint flags);
    [DllImport("libc", SetLastError = true)] public static extern nint pread(int file, byte* bytes, nint size, long offset);
    [DllImport("libc", SetLastError = true)] public static extern nint write(int file, byte* bytes, nint size);
    [DllImport("libc")] public static extern int access(byte* path, int mode);
    [DllImport("libc")] public static extern int unlink(byte* path);
    [DllImport("libc")] public static extern int close(int file);
    [DllImport("libc")] public static extern int fcntl(int file, int command);
    [DllImport("libc")] public static extern void* opendir(byte* path);
    [DllImport("libc")] public static extern byte* readdir(void* folder);
    [DllImport("libc")] public static extern int closedir(void* folder);

    [DllImport("libc")] public static extern int posix_spawn_file_actions_init(void* actions);
    [DllImport("libc")] public static extern int posix_spawn_file_actions_adddup2(void* actions, int file, int number);
    [DllImport("libc")] public static extern int posix_spawn_file_actions_addclose(void* actions, int file);
    [DllImport("libc")] public static extern int posix_spawn_file_actions_destroy(void* actions);
    [DllImport("libc")] public static extern int posix_spawnattr_init(void* attributes);
    [DllImport("libc")] public static extern int posix_spawnattr_setflags(void* attributes, short flags);
    [DllImport("libc")] public static extern int posix_spawnattr_destroy(void* attributes);
    [DllImport("libc")] public static extern int posix_spawn(int* pid, byte* path, void* actions, void* attributes, byte** words, byte** variables);
    [DllImport("libc", SetLastError = true)] public static extern int waitpid(int pid, int* status, int options);
    [DllImport("libc", SetLastError = true)] public static extern int waitid(int kind, int pid, void* info, int options);
    [DllImport("libc")] public static extern int kill(int pid, int signal);

    [DllImport("libc")] public static extern int socket(int family, int kind, int protocol);
    [DllImport("libc")] public static extern int connect(int socket, byte* address, int size);
    [DllImport("libc")] public static extern int getsockopt(int socket, int level, int name, void* value, int* size);
    [DllImport("libc", SetLastError = true)] public static extern int poll(void* waits, nuint count, int timeoutMs);
    [DllImport("libc")] public static extern nint send(int socket, byte* bytes, nint size, int flags);
    [DllImport("libc")] public static extern nint recv(int socket, byte* bytes, nint size, int flags);
}
