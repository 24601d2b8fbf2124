# Compiles the C# that handles frames. That takes seconds, so the assembly is kept for the next shell.
function Import-Source([string] $Folder) {
    if ('Clrsight.Tool' -as [type]) {
        return
    }
    $files = [IO.Directory]::GetFiles($Folder, '*.cs')
    [Array]::Sort($files)
    $compiling = @{ LiteralPath = $files; ErrorAction = 'Stop' }
    if ($PSVersionTable.PSEdition -eq 'Desktop') {
        $compiling.ReferencedAssemblies = 'System.Xml', 'System.Core', [psobject].Assembly.Location
    } else {
        $compiling.CompilerOptions = '-optimize+'
    }
    $assembly = Get-CachePath $files
    if ($assembly -and (Import-Cached $assembly)) {
        return
    }
    if ($assembly) {
        $draft = "$assembly.$PID.dll"
        try {
            $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($assembly))
            Add-Type @compiling -OutputAssembly ([WildcardPattern]::Escape($draft))
            [IO.File]::Move($draft, $assembly)
        } catch {
            Write-Verbose "The compiled code is not kept: $_"
            Remove-Item -LiteralPath $draft -ErrorAction Ignore
        }
    }
    if (-not $assembly -or -not (Import-Cached $assembly)) {
        Add-Type @compiling
    }
}

# One that cannot be loaded, as after a crash of the machine, is deleted.
function Import-Cached([string] $Assembly) {
    try {
        [IO.File]::Exists($Assembly) -and [Reflection.Assembly]::LoadFrom($Assembly)
    } catch {
        Remove-Item -LiteralPath $Assembly -ErrorAction Ignore
        $false
    }
}

# Nothing for a user who has no home.
function Get-CachePath([string[]] $Files) {
    $folder = if ([IO.Path]::DirectorySeparatorChar -eq '\') { $env:LOCALAPPDATA }
              elseif ($env:XDG_CACHE_HOME) { $env:XDG_CACHE_HOME }
              elseif ($env:HOME) { "$env:HOME/.cache" }
    if ($folder) {
        $text = "$($PSVersionTable.PSVersion)" + -join $Files.ForEach({ [IO.File]::ReadAllText($_) })
        $hash = [Security.Cryptography.SHA256]::Create().ComputeHash([Text.Encoding]::UTF8.GetBytes($text))
        [IO.Path]::Combine($folder, 'clrsight', "Clrsight-$([BitConverter]::ToString($hash, 0, 12).Replace('-', '')).dll")
    }
}
