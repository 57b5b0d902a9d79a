(** * The checker of proof outlines is sound *)
From Coq Require Import List Bool.
From Cuq Require Export Checker Properties.
From Cuq Require Import ScriptProof Reduction LemmasProof HullsProof ProphecyProof.

Lemma check_outline_sound (k : kernel) (c : contract) (o : proof_outline) (claimed : list property) :
  check_outline k c o claimed = true -> forall p, In p claimed -> free_of p k c.
Proof.
  unfold check_outline. destruct summarise as [summaries|] eqn:summarised; [|discriminate].
  intros checked p is_claimed L G i allowed_L consistent_G [faulty clean].
  destruct (prophecies_come_true summarised checked allowed_L consistent_G clean)
    as (memory & still_allowed & still_consistent & come_true & still_stalls).
  unfold check_pairs in checked. destruct enclose as [all|] eqn:enclosed; [|discriminate].
  apply andb_prop in checked as [[_ [[steady agreed]%andb_prop _]%andb_prop]%andb_prop each].
  destruct (summarise_sound _ _ _ _ _ _ _ summarised still_allowed still_consistent i clean come_true)
    as (covering%(enclose_covers _ _ _ _ _ _ _ _ enclosed) & lawful & unclaimed).
  apply (pairs_suffice k _ o all _ G p i still_allowed still_consistent); try assumption.
  - intros t fails%unclaimed. apply (eq_true_false_abs _) with (2 := fails), existsb_exists.
    exists p. now destruct p.
  - now apply (proj1 (forallb_forall _ _) each).
  - split; [|exact clean]. destruct faulty as [faulty|[barrier stalled]]; [left; exact faulty|right; auto].
Qed.

Theorem check_sound (k : kernel) (c : contract) (o : proof_outline) (claimed : list property) :
  check k c o claimed = true -> forall p, In p claimed -> free_of p k c.
Proof.
  intros [implied checked]%andb_prop p is_claimed L G i allowed_L consistent_G.
  apply (check_outline_sound _ _ _ _ checked p is_claimed L G i);
    [now apply with_lemmas_allowed|now destruct consistent_G; split].
Qed.
