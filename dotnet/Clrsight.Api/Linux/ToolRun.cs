using System.Buffers.Text;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Clrsight;

/// <summary>The tool's words, outside the managed heap. <see cref="ToolRun.Start"/> frees them.</summary>
internal readonly unsafe struct CommandLine
{
    private const uint MemoryCloseOnExec = 1, MemoryExecutable = 0x10;

    private readonly int _image = -1;

    /// <summary>The program, its arguments and a null; then its variables and a null.</summary>
    public byte** Words { get; }

    public byte** Variables { get; }

    public CommandLine(ReadOnlySpan<string> arguments)
    {
        string? tool = Libc.Variable("CLRSIGHT_PATH\0"u8);
        if (tool is null)
        {
            _image = Unpack();
            tool = $"/proc/self/fd/{_image}";
        }
        string?[] all = [tool, .. arguments, null, "TMPDIR=" + Libc.TemporaryFolder, "HOME=" + Libc.Variable("HOME\0"u8), null];
        Words = (byte**)NativeMemory.Alloc((nuint)all.Length, (nuint)sizeof(byte*));
        Variables = Words + arguments.Length + 2;
        for (int i = 0; i < all.Length; i++)
            Words[i] = (byte*)Marshal.StringToCoTaskMemUTF8(all[i]);
    }

    public void Free()
    {
        for (byte** word = Words; word < Variables || *word is not null; word++)
            Marshal.FreeCoTaskMem((nint)(*word));
        NativeMemory.Free(Words);
        if (_image >= 0)
            _ = Libc.close(_image);
    }

    /// <summary>Into memory: that needs no execute permission from a package, and no folder that grants one.</summary>
    private static int Unpack()
    {
        using var image = (UnmanagedMemoryStream)typeof(CommandLine).Assembly.GetManifestResourceStream("clrsight")!;
        int file;
        fixed (byte* name = "clrsight\0"u8)
        {
            file = Libc.memfd_create(name, MemoryCloseOnExec | MemoryExecutable);
            if (file < 0 && Libc.Errno == Libc.InvalidArgument) // before Linux 6.3 all can be executed
                file = Libc.memfd_create(name, MemoryCloseOnExec);
        }
        while (file >= 0 && image.Position < image.Length)
        {
            nint written = Libc.write(file, image.PositionPointer, (nint)(image.Length - image.Position));
            if (written < 0 && Libc.Errno != Libc.Interrupted)
                break;
            image.Position += Math.Max(written, 0);
        }
        if (image.Position == image.Length)
            return file;
        int errno = Libc.Errno;
        _ = Libc.close(file);
        throw Libc.Failure("unpack clrsight", errno, ToolRun.Remedy);
    }
}

/// <summary>The tool, as a child process. Call <see cref="Finish"/> once, unless a call has thrown.</summary>
internal readonly unsafe struct ToolRun(int pid, ScratchFile? output, ScratchFile messages) : IDisposable
{
    public const string Remedy = "Install clrsight, and set CLRSIGHT_PATH to that file.";

    private const int ActionsWords = 32, AttributesWords = 64, InfoWords = 32, PidInInfo = 4;
    private const short OwnGroup = 2;
    private const int ByPid = 1, NoHang = 1, Exited = 4, NoWait = 0x0100_0000, Terminate = 15;

    /// <summary>It gets none of the program's files, and no Ctrl+C, which the program may outlive.</summary>
    public static ToolRun Start(CommandLine line, ScratchFile? input, ScratchFile? output)
    {
        long* actions = stackalloc long[ActionsWords];
        long* attributes = stackalloc long[AttributesWords];
        _ = Libc.posix_spawn_file_actions_init(actions);
        _ = Libc.posix_spawnattr_init(attributes);
        _ = Libc.posix_spawnattr_setflags(attributes, OwnGroup);
        try
        {
            var messages = ScratchFile.Create();
            int pid = 0;
            int errno = Libc.posix_spawn_file_actions_adddup2(actions, (input ?? messages).Handle, 0) |
                        Libc.posix_spawn_file_actions_adddup2(actions, (output ?? messages).Handle, 1) |
                        Libc.posix_spawn_file_actions_adddup2(actions, messages.Handle, 2);
            CloseInherited(actions);
            if (errno == 0 && (errno = Libc.posix_spawn(&pid, line.Words[0], actions, attributes, line.Words, line.Variables)) == 0)
                return new ToolRun(pid, output, messages);
            messages.Dispose();
            throw Libc.Failure($"start clrsight from {Marshal.PtrToStringUTF8((nint)line.Words[0])}", errno, Remedy);
        }
        finally
        {
            _ = Libc.posix_spawn_file_actions_destroy(actions);
            _ = Libc.posix_spawnattr_destroy(attributes);
            line.Free();
        }
    }

    public void WaitUntilItSays(string text)
    {
        for (bool running = true; running; Thread.Sleep(1))
        {
            running = IsRunning();
            if (Said().Contains(text, StringComparison.Ordinal))
                return;
        }
        Finish();
        throw new ProfilerException($"clrsight ended before it had begun to record.\n{Said()}");
    }

    public void Interrupt()
    {
        if (IsRunning())
            _ = Libc.kill(pid, Terminate);
    }

    /// <summary>
    /// Waits for its end, and throws if it failed. A program that is process 1, or that ignores
    /// SIGCHLD, loses the exit code; a failure then shows in the lack of output.
    /// </summary>
    public void Finish()
    {
        int status = 0;
        while (Libc.waitpid(pid, &status, 0) < 0 && Libc.Errno == Libc.Interrupted)
        {
        }
        if (status != 0 || output?.IsEmpty == true)
            throw new ProfilerException((status & 0x7f) != 0 ? $"clrsight was ended by signal {status & 0x7f}.\n{Said()}" : Said());
    }

    public void Dispose() => messages.Dispose();

    /// <summary>The tool would keep a pipe, a port or a lock after the program has closed it.</summary>
    private static void CloseInherited(long* actions)
    {
        const int NameInEntry = 19, GetFlags = 1, StandardError = 2;
        void* folder;
        fixed (byte* path = "/proc/self/fd\0"u8)
            folder = Libc.opendir(path);
        if (folder is null)
            return;
        for (byte* entry; (entry = Libc.readdir(folder)) is not null;)
        {
            ReadOnlySpan<byte> name = MemoryMarshal.CreateReadOnlySpanFromNullTerminated(entry + NameInEntry);
            if (Utf8Parser.TryParse(name, out int file, out _) && file > StandardError && Libc.fcntl(file, GetFlags) == 0)
                _ = Libc.posix_spawn_file_actions_addclose(actions, file);
        }
        _ = Libc.closedir(folder);
    }

    /// <summary>It does not collect the child, so the id stays ours.</summary>
    private bool IsRunning()
    {
        int* info = stackalloc int[InfoWords];
        info[PidInInfo] = 0;
        return Libc.waitid(ByPid, pid, info, Exited | NoHang | NoWait) == 0 && info[PidInInfo] == 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private string Said() => Encoding.UTF8.GetString(messages.Read()).TrimEnd();
}
