// Bouncy Castle's side of test_provider_interop.py. For each file that is named, it prints whether
// the signature is valid. NAME.ANYTHING.{pem,csr,crl} is checked against the key in NAME.pem, and
// NAME.ANYTHING.p7s also against the content of the file "message".
import java.io.FileReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Security;
import org.bouncycastle.cert.X509CRLHolder;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cms.CMSProcessableByteArray;
import org.bouncycastle.cms.CMSSignedData;
import org.bouncycastle.cms.jcajce.JcaSimpleSignerInfoVerifierBuilder;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.operator.jcajce.JcaContentVerifierProviderBuilder;
import org.bouncycastle.pkcs.PKCS10CertificationRequest;
import org.bouncycastle.pqc.jcajce.provider.BouncyCastlePQCProvider;

public class BouncyCastlePki {
  static Object read(String file) throws Exception {
    try (var parser = new PEMParser(new FileReader(file))) {
      return parser.readObject();
    }
  }

  static boolean isValid(String file) throws Exception {
    var signer = (X509CertificateHolder) read(file.split("\\.")[0] + ".pem");
    if (file.endsWith(".p7s")) {
      var content = new CMSProcessableByteArray(Files.readAllBytes(Path.of("message")));
      var signed = new CMSSignedData(content, Files.readAllBytes(Path.of(file)));
      var verifier = new JcaSimpleSignerInfoVerifierBuilder().build(signer);
      return signed.getSignerInfos().iterator().next().verify(verifier);
    }
    var verifier = new JcaContentVerifierProviderBuilder().build(signer);
    Object object = read(file);
    if (object instanceof X509CRLHolder crl) {
      return crl.isSignatureValid(verifier);
    }
    if (object instanceof PKCS10CertificationRequest request) {
      return request.isSignatureValid(verifier);
    }
    return ((X509CertificateHolder) object).isSignatureValid(verifier);
  }

  public static void main(String[] files) throws Exception {
    Security.insertProviderAt(new BouncyCastleProvider(), 1);
    Security.insertProviderAt(new BouncyCastlePQCProvider(), 2);
    for (String file : files) {
      System.out.println(file + " " + isValid(file));
    }
  }
}
