//! Access lists, and what every call into Windows needs.

use std::{
    ffi::c_void,
    fs::File,
    io,
    os::windows::{ffi::OsStrExt, io::AsRawHandle},
    path::{self, Path},
    ptr::null_mut,
};

use windows_sys::{
    Win32::{
        Foundation::{HANDLE, LocalFree},
        Security::{
            Authorization::{
                ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW, SDDL_REVISION_1,
                SE_FILE_OBJECT,
            },
            DACL_SECURITY_INFORMATION, EqualSid, GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID,
            SECURITY_ATTRIBUTES, SetKernelObjectSecurity, TokenOwner, TokenUser,
        },
    },
    core::{BOOL, PCWSTR, w},
};

/// Full access for the system, the administrators and the owner. Nothing is inherited from above.
const PRIVATE: PCWSTR = w!("D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;OW)");
/// What the headers' inline `GetCurrentProcessToken` returns.
const OWN_TOKEN: HANDLE = -4_isize as HANDLE;

pub fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A path as Windows takes it. Its folder is made canonical, since only that form may pass 260 characters.
pub fn wide(path: &Path) -> io::Result<Vec<u16>> {
    let mut path = path::absolute(path)?;
    if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
        path = folder.canonicalize()?.join(name);
    }
    Ok(path.as_os_str().encode_wide().chain([0]).collect())
}

/// A security descriptor that Windows has allocated.
pub struct Rights {
    descriptor: *mut c_void,
    /// Points into the descriptor.
    owner: PSID,
}

impl Rights {
    pub fn private() -> io::Result<Self> {
        let mut descriptor = null_mut();
        // SAFETY: the text ends with a NUL, and the size is optional.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(PRIVATE, SDDL_REVISION_1, &mut descriptor, null_mut())
        })?;
        Ok(Self { descriptor, owner: null_mut() })
    }

    pub fn of(path: &Path) -> io::Result<Self> {
        let name = wide(path)?;
        let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        let mut descriptor = null_mut();
        let mut owner = null_mut();
        let unwanted = null_mut();
        // SAFETY: the name ends with a NUL, and each part that is not wanted is optional.
        let error = unsafe {
            let file = SE_FILE_OBJECT;
            let name = name.as_ptr();
            GetNamedSecurityInfoW(name, file, parts, &mut owner, null_mut(), unwanted, unwanted, &mut descriptor)
        };
        if error == 0 { Ok(Self { descriptor, owner }) } else { Err(io::Error::from_raw_os_error(error as i32)) }
    }

    /// For a new file. They are valid for as long as this is.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: self.descriptor, bInheritHandle: 0 }
    }

    /// An administrator's new files belong to that group, which is then the token's default owner.
    pub fn are_ours(&self) -> bool {
        let is_owner = |class| {
            let mut answer = [null_mut::<c_void>(); 16];
            let mut length = 0;
            let size = size_of_val(&answer) as u32;
            // SAFETY: either answer starts with a pointer to a SID in the same buffer, and the owner lives as long as `self`.
            unsafe {
                GetTokenInformation(OWN_TOKEN, class, answer.as_mut_ptr().cast(), size, &mut length) != 0
                    && EqualSid(answer[0], self.owner) != 0
            }
        };
        !self.owner.is_null() && [TokenUser, TokenOwner].into_iter().any(is_owner)
    }

    pub fn give_to(&self, file: &File) -> io::Result<()> {
        // SAFETY: the handle is open, and the descriptor is valid.
        check(unsafe { SetKernelObjectSecurity(file.as_raw_handle(), DACL_SECURITY_INFORMATION, self.descriptor) })
    }
}

impl Drop for Rights {
    fn drop(&mut self) {
        // SAFETY: both constructors get it from functions that say to free it like this.
        unsafe { LocalFree(self.descriptor) };
    }
}
